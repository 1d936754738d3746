"""Each solver beside its namesake in SciPy."""

import _thread
import inspect
import pickle
import threading
import tracemalloc
import warnings

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import scipy.sparse.linalg as scipys

import jitsparse as js

from .problems import LEAST_SQUARES, SQUARE, mesh, system, vector

every_solver = pytest.mark.parametrize("name", SQUARE + LEAST_SQUARES)
every_square = pytest.mark.parametrize("name", SQUARE)


def solve(library, name, A, b, **options):
    """All that it returns, and then what its callback saw."""
    seen = []
    if name in SQUARE:
        options = {"callback": lambda x: seen.append(np.copy(x))} | options
    if name == "gmres":
        options = {"callback_type": "pr_norm"} | options
    if library is js.linalg:
        assert getattr(library, name).takes({"A": A, "b": b} | options)
    return *getattr(library, name)(A, b, **options), seen


def assert_as_in_scipy(name, A, b, within=1e-6, **options):
    for ours, theirs in zip(
        *(solve(x, name, A, b, **options) for x in (js.linalg, scipys)), strict=True
    ):
        assert np.shape(ours) == np.shape(theirs)
        assert not isinstance(theirs, np.ndarray) or ours.dtype == theirs.dtype
        scale = np.abs(theirs).max(initial=0)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=within * scale + 1e-11)


@pytest.mark.parametrize("name", js.linalg.__all__)
def test_the_signature_is_scipys(name):
    ours, theirs = (
        [
            (p.name, p.kind, p.default)
            for p in inspect.signature(getattr(x, name)).parameters.values()
        ]
        for x in (js.linalg, scipys)
    )
    assert ours == theirs
    assert pickle.loads(pickle.dumps(getattr(js.linalg, name))) is getattr(js.linalg, name)


@every_solver
@pytest.mark.parametrize("kind", ["mesh", "shuffled", "long rows"])
@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_every_iterate_is_scipys(name, kind, dtype):
    A, b = system(name, kind, dtype)
    if name == "minres" and dtype == np.complex128:  # SciPy's is for real numbers.
        x, info = js.linalg.minres(A, b, rtol=1e-12)
        assert info == 0
        np.testing.assert_allclose(A @ x, b, atol=1e-8)
    else:
        assert_as_in_scipy(name, A, b, 1e-4)


@every_solver
@pytest.mark.parametrize("dtype", [np.float32, pytest.param(np.complex64, marks=pytest.mark.slow)])
def test_single_precision(name, dtype):
    A, b = system(name, "long rows", dtype)
    x, *_ = getattr(js.linalg, name)(A, b)
    assert x.dtype == (
        dtype if name in ("cg", "bicgstab", "gmres") else np.promote_types(dtype, float)
    )
    expected = np.linalg.lstsq(A.toarray().astype(complex), b)[0]
    np.testing.assert_allclose(x, expected, atol=2e-3 * abs(expected).max())


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_minres_where_squares_leave_single_precision(scale):
    A, b = system("minres", dtype=np.float32)
    x, info = js.linalg.minres(A, b * scale)
    expected, expected_info = scipys.minres(A, b.astype(float) * scale)
    assert info == expected_info
    np.testing.assert_allclose(x / scale, expected / scale, atol=0.01)


FORMS = {
    **{f: lambda m, f=f: m.asformat(f) for f in ("csc", "coo", "bsr", "dia", "lil", "dok")},
    "matrix": scipy.sparse.csr_matrix,
    "dense": lambda m: m.toarray(),
    "operator": scipys.aslinearoperator,
    "integers": lambda m: (m * 80).astype(np.int64),
}


@pytest.mark.parametrize("name", ["cg", "lsqr"])
@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_matrix(name, form):
    A, b = system(name)
    assert_as_in_scipy(name, FORMS[form](A), b)


def test_columns_that_fill_no_diagonals():
    A, b = system("gmres", "shuffled")
    assert_as_in_scipy("gmres", A.tocsc(), b, restart=3)


def test_a_sparse_tensor():
    A, b = system("cg")
    assert (js.linalg.cg(js.as_sparse(A), b)[0] == js.linalg.cg(A, b)[0]).all()


@every_square
@pytest.mark.parametrize("form", ["dia", "csr", "dense", "operator"])
@pytest.mark.parametrize("x0", [None, "Mb", vector(289, seed=1)[:, None]], ids=["0", "Mb", "x0"])
def test_a_preconditioner_and_a_start(name, form, x0):
    A, b = system(name)
    M = scipy.sparse.diags_array(1 + abs(vector(len(b))) / 9, format="csr")
    assert_as_in_scipy(name, A, b[:, None], 1e-4, M=FORMS.get(form, lambda m: m)(M), x0=x0)


OPTIONS = [
    *((name, {"maxiter": 3}) for name in (*SQUARE, "lsmr")),
    *((name, {"atol": 0.1}) for name in ("cg", "bicgstab", "gmres", *LEAST_SQUARES)),
    *((name, {"damp": 0.7, "x0": vector(272)}) for name in LEAST_SQUARES),
    *((name, {"conlim": 1.5}) for name in LEAST_SQUARES),
    ("lsqr", {"iter_lim": 3, "calc_var": True}),
    ("minres", {"shift": 0.15, "maxiter": 30}),
    ("gmres", {"callback_type": "x", "restart": 7}),
    ("gmres", {"callback_type": "legacy", "maxiter": 25}),
    ("gmres", {"restart": 1000}),
]


@pytest.mark.parametrize(("name", "options"), OPTIONS, ids=[f"{n} {[*o]}" for n, o in OPTIONS])
def test_options(name, options):
    assert_as_in_scipy(name, *system(name), **options)


def test_gmres_warns_of_its_default_callback():
    with pytest.warns(DeprecationWarning, match="callback_type"):
        assert js.linalg.gmres(*system("gmres"), callback=abs, maxiter=2)[1] == 2


def ending(library, name, *args, **options):
    with warnings.catch_warnings(action="ignore"):
        try:
            x, info, *_ = getattr(library, name)(*args, **options)
        except Exception as error:
            return type(error), str(error)
    return info, np.isfinite(x).all(), x.dtype


EYE = scipy.sparse.eye_array(3, format="csr")
CORNERS = {
    "zero b": (EYE, np.zeros(3), {}),
    "zero b and a start": (EYE, np.zeros(3), {"x0": np.ones(3)}),
    "an exact start": (EYE, np.ones(3), {"x0": np.ones(3)}),
    "zero A": (EYE * 0, np.ones(3), {}),
    "no entries": (scipy.sparse.csr_array((3, 3)), np.ones(3), {}),
    "singular": (scipy.sparse.diags_array([1.0, 1, 0]), np.array([0.0, 0, 1]), {}),
    "a swap": (scipy.sparse.csr_array([[0.0, 1], [1, 0]]), np.array([1.0, 0]), {}),
    "NaN in A": (EYE * np.nan, np.ones(3), {}),
    "NaN in b": (EYE, np.array([1, np.nan, 1]), {}),
    "infinity in b": (EYE, np.array([1, np.inf, 1]), {}),
    "a list of integers": (EYE, [1, 2, 3], {}),
    "one unknown": (EYE[:1, :1], [2.0], {}),
    "a short b": (EYE, np.ones(2), {}),
    "not square": (EYE[:2], np.ones(2), {}),
    "a short x0": (EYE, np.ones(3), {"x0": np.ones(2)}),
    "a complex x0": (EYE, np.ones(3), {"x0": np.ones(3) * 1j}),
    "text": (EYE, ["a", "b", "c"], {}),
    "no matrix": (None, np.ones(3), {}),
}
SQUARE_CORNERS = {
    "a small M": (EYE, np.ones(3), {"M": EYE[:2, :2]}),
    "a negative M": (EYE, np.ones(3), {"M": -EYE}),
    "no iterations": (EYE, np.ones(3), {"maxiter": 0}),
    "no tolerance": (EYE, np.ones(3), {"rtol": None}),
}


@pytest.mark.parametrize(
    ("name", "corner"),
    [
        (n, c)
        for n in SQUARE + LEAST_SQUARES
        for c in CORNERS | (SQUARE_CORNERS if n in SQUARE else {})
    ],
)
def test_a_corner_ends_as_in_scipy(name, corner):
    A, b, options = (CORNERS | SQUARE_CORNERS)[corner]
    assert ending(js.linalg, name, A, b, **options) == ending(scipys, name, A, b, **options)


@every_solver
def test_input_is_left_alone_and_an_operator_may_keep_or_return_its_own(name):
    A, b = mesh(9), vector(81)
    x0, kept, buffer = vector(81, seed=1), [], np.empty(81)
    for array in A.data, b, x0:
        array.setflags(write=False)

    def multiply(x):
        kept.append((x, x.copy()))
        buffer[:] = A @ x
        return buffer

    operator = scipys.LinearOperator(A.shape, multiply, multiply, dtype=float)
    same = {"M": scipys.LinearOperator(A.shape, lambda x: x, dtype=float)} if name in SQUARE else {}
    x, *_ = getattr(js.linalg, name)(operator, b, x0=x0, **same)
    np.testing.assert_allclose(x, getattr(js.linalg, name)(A, b, x0=x0)[0], atol=1e-4)
    assert kept
    assert all((given == copy).all() for given, copy in kept)


@pytest.mark.parametrize("name", LEAST_SQUARES)
def test_an_operator_gets_its_own_precision(name):
    A, b = system(name, dtype=np.float32)
    seen = set()
    products = (lambda x, m=m: seen.add(x.dtype) or m @ x for m in (A, A.T))
    getattr(js.linalg, name)(scipys.LinearOperator(A.shape, *products, dtype=A.dtype), b)
    assert seen == {A.dtype}


@every_solver
@pytest.mark.parametrize("x0", [None, np.zeros(81)], ids=["none", "zeros"])
def test_an_operator_is_called_as_often_as_in_scipy(name, x0):
    A, counts = mesh(9), []

    def multiply(x):
        counts[-1] += 1
        return A @ x

    operator = scipys.LinearOperator(A.shape, multiply, multiply, dtype=float)
    for library in js.linalg, scipys:
        counts.append(0)
        limit = {"iter_lim" if name == "lsqr" else "maxiter": 1}
        getattr(library, name)(operator, vector(81), x0=x0, **limit)
    assert counts[0] == counts[1]


@pytest.mark.parametrize("dtype", [None, float, "float64"])
def test_an_operator_that_sets_its_own_attributes(dtype):
    class Half(scipys.LinearOperator):
        def __init__(self):
            vars(self).update({"shape": (3, 3)} | ({"dtype": dtype} if dtype else {}))

        def _matvec(self, x):
            return x / 2

    np.testing.assert_allclose(js.linalg.cg(EYE, np.ones(3), M=Half())[0], 1)


@every_solver
def test_a_real_operator_with_complex_products(name):
    A = scipys.LinearOperator((3, 3), lambda x: x + 0j, lambda x: x + 0j, dtype=float)
    expected = ending(scipys, name, A, np.ones(3))
    assert ending(js.linalg, name, A, np.ones(3)) == expected
    with js.accelerate(min_entries=0):
        assert ending(scipys, name, A, np.ones(3)) == expected


def test_real_unknowns_of_complex_measurements():
    def adjoint(y):
        return np.fft.ifft(y, 8, norm="forward").real

    A, x = scipys.LinearOperator((5, 8), np.fft.rfft, adjoint, dtype=complex), vector(8)
    found = js.linalg.lsqr(A, A @ x)[0]
    assert found.dtype == float
    np.testing.assert_allclose(found, x)


@pytest.mark.parametrize(
    ("format", "dtype"), [("coo", bool), ("coo", np.int8), ("coo", np.float32), ("csr", np.float32)]
)
def test_repeats_add_up_in_the_precision_of_the_solve(format, dtype):
    rows = np.repeat(np.arange(40, dtype=np.int32), np.arange(1, 41))
    values = np.full(len(rows), 99.9).astype(dtype)
    A = scipy.sparse.coo_array((values, (rows, rows)))
    if format == "csr":
        A = scipy.sparse.csr_array((values, rows, np.arange(41).cumsum().astype(np.int32)))
    x, info = js.linalg.cg(A, np.ones(40), rtol=1e-13)
    assert (info, A.nnz, A.dtype) == (0, len(rows), dtype)
    np.testing.assert_allclose(x, 1 / np.bincount(rows, values), rtol=1e-11)


@pytest.mark.parametrize("when", [6, 7])
def test_a_matrix_that_a_callback_resizes(when):
    A, steps = mesh(9).tocoo(), iter(range(1, 999))
    with pytest.raises(ValueError, match="mismatch"):
        js.linalg.cg(A, vector(81), callback=lambda _: next(steps) == when and A.resize(9, 9))


@every_solver
def test_same_bits_for_any_thread_count(name):
    A, b = system(name, "mesh", side=130)
    answers = set()
    for threads in 1, 2, 5:
        with js.num_threads(threads):
            answers.add(getattr(js.linalg, name)(A, b)[0].tobytes())
    assert len(answers) == 1


@every_solver
def test_no_more_memory_than_scipy(name):
    (A, b), peaks = system(name, "shuffled", side=200), []
    for library in js.linalg, js.linalg, scipys:  # The first compiles.
        tracemalloc.start()
        getattr(library, name)(A, b, **{"iter_lim" if name == "lsqr" else "maxiter": 12})
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] <= peaks[2] + b.nbytes / 8


def test_ctrl_c():
    A, b = system("cg", side=100)
    js.linalg.cg(A, b)
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt), np.errstate(all="ignore"):
        js.linalg.cg(A, b, rtol=0, maxiter=10**9)
    assert js.linalg.cg(A, b)[1] == 0


@pytest.mark.parametrize("format", ["csr", "csc"])
def test_a_damaged_matrix_raises(format):
    (A := mesh(9).asformat(format)).indices[5] = 81
    with pytest.raises(ValueError, match=r"bounds|outside"):
        js.linalg.cg(A, np.ones(81))


def jacobi(A):
    return scipy.sparse.diags_array(1 / A.diagonal())


def incomplete_lu(A):
    return scipys.LinearOperator(A.shape, scipys.spilu(A.tocsc(), 1e-6, 20).solve, dtype=A.dtype)


def multigrid(A):
    pyamg = pytest.importorskip("pyamg")
    return pyamg.smoothed_aggregation_solver(scipy.sparse.csr_matrix(A)).aspreconditioner()


@pytest.mark.parametrize(
    ("file", "name", "preconditioner"),
    [
        *(("bcsstk13", name, make) for name in ("cg", "minres") for make in (jacobi, multigrid)),
        *(
            ("young1c", name, make)
            for name in ("gmres", "bicgstab")
            for make in (jacobi, incomplete_lu)
        ),
        ("bcsstk13", "gmres", incomplete_lu),
        *(("young1c", name, None) for name in LEAST_SQUARES),
    ],
)
def test_real_matrices(file, name, preconditioner, data):
    A = scipy.sparse.csr_array(scipy.io.mmread(next(data.glob(f"mtx/{file}.mtx*"))))
    options = {"M": preconditioner(A), "rtol": 1e-8} if preconditioner else {}
    # The last bits of `b` move SciPy's own BiCGSTAB between 540 and 710 steps, so take the mean.
    steps = []
    for scale in np.linspace(1, 1.5, 20 if name == "bicgstab" else 1):
        b = A @ vector(A.shape[1], A.dtype) * scale
        both = [solve(library, name, A, b, **options) for library in (js.linalg, scipys)]
        assert both[0][1] == both[1][1]
        ours, theirs = (np.linalg.norm(b - A @ found[0]) / np.linalg.norm(b) for found in both)
        assert ours <= max(2 * theirs, 1e-8)
        steps.append([len(found[-1]) or found[2] for found in both])
    ours, theirs = np.mean(steps, axis=0)
    assert abs(ours - theirs) <= 0.1 * theirs + 1
