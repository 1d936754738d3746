"""Gradients agree with finite differences, to the second order, and values with NumPy input's."""

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js

torch = pytest.importorskip("torch")

IDS, ROWS = np.array([3, 0, -1, 3, 0, 3, 1]), np.array([4, 4, 0, 1, 2, 4, 0])
BAGS = np.array([[4, 1, 4], [-1, -1, -1], [0, -1, 2]])


def numbers(*shape, dtype=torch.float64):
    random = torch.Generator().manual_seed(len(shape) + sum(shape))
    return (torch.rand(shape, dtype=dtype, generator=random) + 0.5).requires_grad_()


def check(function, *operands):
    expected = function(*(x.detach().numpy() for x in operands))
    np.testing.assert_array_equal(function(*operands).detach().numpy(), expected, strict=True)
    assert torch.autograd.gradcheck(function, operands)
    assert torch.autograd.gradgradcheck(function, operands, fast_mode=True)


def sparse(*shape, dtype=float):
    """Unsorted, and with repeats."""
    random = np.random.default_rng(0)
    values = random.random(9) + (1j * random.random(9) if dtype is complex else 0)
    return js.SparseTensor.from_coords([random.integers(n, size=9) for n in shape], values, shape)


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_products_with_scipys_matrices(format):
    m = sparse(4, 3).to_scipy(format)
    check(lambda x: js.matmul(m, x), numbers(3, 2))
    check(lambda x: js.matmul(x, m), numbers(4))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        *(((3,), (3,)), ((3,), (3, 2)), ((4, 3), (3,)), ((4, 3), (3, 2))),
        *(((2, 4, 3), (3,)), ((2, 4, 3), (3, 2))),
    ],
)
def test_products_of_any_rank(left, right):
    check(lambda x: sparse(*left) @ x, numbers(*right))
    check(lambda x: x @ sparse(*right), numbers(*left))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_complex_numbers(dtype):
    data, weights = numbers(5, 2, dtype=dtype), numbers(7, dtype=torch.complex128)
    check(lambda x: sparse(4, 5, dtype=complex) @ x, data)
    check(lambda x, w: js.segment_sum(x, IDS, indices=ROWS, weights=w), data, weights)
    check(lambda x, w: js.segment_mean(x, IDS, indices=ROWS, weights=w), data, numbers(7))


@pytest.mark.parametrize("op", ["sum", "mean", "sqrt_n", "max", "min"])
def test_segments(op):
    check(lambda x: js.segment_reduce(x, IDS, 5, op=op, fill_value=2), numbers(7, 2))
    check(lambda x: js.segment_reduce(x, IDS[:6].reshape(2, 3), op=op), numbers(2, 3))
    check(lambda x: js.segment_reduce(x, offsets=[0, 3, 3, 7], indices=ROWS, op=op), numbers(5, 2))


@pytest.mark.parametrize("op", ["sum", "mean", "sqrt_n"])
def test_weighted_segments(op):
    def reduce(x, w, **options):
        return js.segment_reduce(x, IDS, 5, op=op, weights=w, fill_value=2, **options)

    check(reduce, numbers(7), numbers(7, 1)[:, 0])
    check(lambda x, w: reduce(x, w, indices=ROWS), numbers(5, 2), numbers(7))
    check(lambda w: reduce(np.arange(7.0), w), numbers(7))
    check(lambda x: reduce(x, [1.0, 0, 1, 2, 0, 1, 3]), numbers(7, 2))  # Segment 0 weighs nothing.


@pytest.mark.parametrize("op", ["sum", "mean", "max"])
@pytest.mark.parametrize(("ids", "size"), [([], 2), ([-1, -1], 0), ([-1, -1], 2)])
def test_nothing_in_any_segment(op, ids, size):
    x, w = numbers(len(ids), 2), None if op == "max" else numbers(len(ids))
    js.segment_reduce(x, np.array(ids, int), size, op=op, weights=w).sum().backward()
    assert not x.grad.any()
    assert w is None or not w.grad.any()


def test_a_tied_maximum_sends_its_gradient_to_the_first():
    x = torch.tensor([1.0, 5, 5], dtype=torch.float64, requires_grad=True)
    js.segment_max(x, [0, 0, 0]).sum().backward()
    assert x.grad.tolist() == [0, 1, 0]


@pytest.mark.parametrize("ids", [IDS, IDS * 2**60])
def test_softmax(ids):
    check(lambda x: js.segment_softmax(x, ids), numbers(7, 2))


@pytest.mark.parametrize("combiner", ["sum", "mean", "sqrtn"])
@pytest.mark.parametrize("options", [{}, {"max_norm": 1.4, "default_id": 3}])
def test_embedding_lookup(combiner, options):
    def lookup(table, weights=None, ids=BAGS):
        return js.embedding_lookup(table, ids, weights, combiner=combiner, **options)

    shuffled = js.SparseTensor([[1, 1], [0, 0], [1, 0], [0, 1]], [2, 0, 4, -1], [2, 2])
    check(lookup, numbers(5, 2))
    check(lookup, numbers(5, 2), numbers(3, 3))
    check(lambda t, w: lookup(t, w, shuffled), numbers(5, 2), numbers(2, 2))
    check(lambda t: lookup(t, [[2.0], [], [1, 3]], [[1], [], [0, 1]]), numbers(5, 2))


def test_arguments_may_change_before_the_backward_pass():
    x, ids, m = numbers(2, 2), np.array([0, 1]), scipy.sparse.csr_array([[0, 2.0], [0, 0]])
    results = js.matmul(m, x), js.segment_sum(x, ids), js.embedding_lookup(x, ids[:, None])
    m.data[:], m.indices[:], ids[:] = 7, 0, 0
    for result, expected in zip(results, ([0, 2], [1, 0], [1, 0]), strict=True):
        result.add_(1)  # As a bias or an activation does in place.
        assert torch.autograd.grad(result[0].sum(), x)[0][:, 0].tolist() == expected


def test_what_carries_no_gradient_is_refused():
    x, m = numbers(2, 2), sparse(2, 2)
    for call in (
        lambda: js.matmul(x, x, mask=m),
        lambda: js.matmul(x.to_sparse(), x),
        lambda: js.segment_prod(x, [0, 0]),
        lambda: js.segment_sum(m, [0, 0], weights=x[0]),
        lambda: js.segment_sum(x, [0, 0], fill_value=x[0, 0]),
    ):
        with pytest.raises(TypeError, match=r"\.detach\(\)"):
            call()
    with torch.no_grad():
        assert type(js.matmul(m, x)) is np.ndarray


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_narrow_floats_get_what_pytorch_gives(dtype):
    ours, theirs = (numbers(5, 2).detach().to(dtype).requires_grad_() for _ in range(2))
    ids, offsets = torch.tensor([4, 1, 4, 0]), torch.tensor([0, 3])
    js.embedding_lookup(ours, [[4, 1, 4], [0]]).square().sum().backward()
    torch.nn.functional.embedding_bag(ids, theirs, offsets).square().sum().backward()
    torch.testing.assert_close(ours.grad, theirs.grad, rtol=4 * torch.finfo(dtype).eps, atol=0)


def test_a_ragged_feature_as_the_loader_yields_it():
    ids = js.to_torch({"ids": js.io.Ragged(np.array([4, 1, 4]), (np.array([0, 2, 2, 3]),))})["ids"]
    check(lambda table: js.embedding_lookup(table, ids), numbers(5, 2))
