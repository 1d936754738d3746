"""Tensors for PyTorch, and its data set under workers and ranks."""

import itertools
import json
import multiprocessing
import pickle
import sys

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js
from jitsparse.io import FixedLenFeature, RaggedFeature, VarLenFeature

from .support import processes
from .support.records import N, numbers, write_numbered

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings(
    "error:.*not writable",
    "error:Sparse invariant checks",
    "ignore:Sparse CSR tensor support",
    "ignore:.*fork:DeprecationWarning",
)

X = js.SparseTensor([[1, 0], [0, 2], [1, 0]], [5, 7, 1], [2, 3])
METHODS = [name for name in ("fork", "spawn") if name in multiprocessing.get_all_start_methods()]


@pytest.fixture(autouse=True)
def every_warning():
    """PyTorch gives some warnings only once in a process."""
    torch.set_warn_always(True)
    yield
    torch.set_warn_always(False)


def seen(batches):
    return list(itertools.chain(*numbers(batches)))


@pytest.mark.parametrize("layout", ["coo", "csr"])
@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16", "float32", "complex128"])
def test_sparse_tensors(layout, dtype):
    for x in X.astype(dtype), js.coalesce(X).astype(dtype), X[:0].astype(dtype):
        tensor = js.to_torch(x, layout)
        assert tensor.layout == getattr(torch, f"sparse_{layout}")
        np.testing.assert_array_equal(tensor.to_dense().numpy(), x.to_dense(), strict=True)


def test_only_canonical_entries_are_called_coalesced():
    assert not js.to_torch(X).is_coalesced()
    assert not js.to_torch(js.reorder(X)).is_coalesced()
    assert js.to_torch(js.coalesce(X)).is_coalesced()


@pytest.mark.parametrize("layout", ["coo", "csr"])
def test_editing_a_sparse_tensor_leaves_its_source(layout):
    matrix = scipy.sparse.eye_array(3, format="csr")
    tensor = js.to_torch(matrix, layout)
    (tensor._values() if layout == "coo" else tensor.values()).zero_()
    assert matrix.sum() == 3


def test_a_whole_batch():
    own, text = np.arange(3), np.array(["a"], object)
    ragged = js.io.Ragged(np.broadcast_to(own, 3), (np.array([3, 0], ">i8")[::-1],))
    batch = js.to_torch(
        {"own": own, "text": text, "x": X, "ragged": ragged, "words": X.astype(str)}
    )
    assert np.shares_memory(batch["own"].numpy(), own)
    assert not np.shares_memory(batch["ragged"].values.numpy(), own)
    assert batch["ragged"].row_splits[0].tolist() == [0, 3]
    assert batch["text"] is text
    assert batch["x"].is_sparse
    assert isinstance(batch["words"], js.SparseTensor)


@pytest.mark.parametrize(
    ("x", "layout", "error", "message"),
    [
        (X, "csc", ValueError, "layout must be one of"),
        (X[None], "csr", ValueError, "needs a matrix"),
        (X.astype(str), "coo", TypeError, "must hold numbers, got strings"),
        (js.resize(X, (2**40, 2**40)), "coo", ValueError, r"at most 2\^63 - 1 cells"),
        (js.SparseTensor([[5]], [1], [2], validate=False), "coo", ValueError, "bounds"),
        ({"a": [1]}, "coo", TypeError, r"x\['a'\] must be a sparse array"),
    ],
)
def test_what_pytorch_cannot_hold(x, layout, error, message):
    with pytest.raises(error, match=message):
        js.to_torch(x, layout)


def test_pytorch_is_imported_only_when_needed():
    script = """
        import sys
        assert not {"torch", "pyarrow", "fsspec"} & set(sys.modules)
        sys.modules["torch"] = None
        for use in lambda: js.torch, lambda: js.to_torch(np.zeros(1)):
            try:
                use()
            except ImportError as error:
                print(error)
    """
    assert processes.run(script).count("jitsparse[torch]") == 2


def test_the_seed_and_the_epoch_fix_the_order(tmp_path, monkeypatch):
    write_numbered(tmp_path, [40, 60])
    monkeypatch.chdir(tmp_path)
    data, other = (js.torch.RecordDataset("part-*", N, 8, shuffle=30, seed=s) for s in (0, 1))
    monkeypatch.chdir(tmp_path.parent)
    first = seen(data)
    assert sorted(first) == list(range(100))
    assert seen(data) == first != seen(other)
    data.set_epoch(1)
    assert first != seen(data) != seen(other)
    stored = pickle.dumps(data)
    assert seen(pickle.loads(stored)) == seen(data)
    assert b"jitsparse.io._" not in stored


def test_bad_arguments_are_refused_before_any_worker_starts(tmp_path):
    paths = write_numbered(tmp_path, [1])
    with pytest.raises(ValueError, match="shuffle must be at least 0"):
        js.torch.RecordDataset(paths, N, 1, shuffle=-1)
    with pytest.raises(TypeError, match="features must be a dict"):
        js.torch.RecordDataset(paths, None, 1)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_training_from_gzip_shards_with_two_workers(tmp_path, method):
    random = np.random.default_rng(0)
    for shard in range(3):
        labels = random.integers(2, size=200)
        ids = [10 * label + random.integers(10, size=random.integers(1, 6)) for label in labels]
        columns = {"n": np.arange(200) + 200 * shard, "label": labels, "ids": ids, "same": ids}
        records = js.io.encode_examples(columns | {"tag": ["a"] * 200})
        js.io.write_records(tmp_path / f"{shard}.gz", records, compression="GZIP")
    features = N | {"label": FixedLenFeature((), np.int64), "ids": RaggedFeature(np.int64)}
    features |= {"same": VarLenFeature(np.int64), "tag": FixedLenFeature((), str)}
    data = js.torch.RecordDataset(tmp_path / "*.gz", features, 32, shuffle=100)
    loader = torch.utils.data.DataLoader(
        data, None, num_workers=2, multiprocessing_context=method, persistent_workers=True
    )
    model = torch.nn.EmbeddingBag(20, 2, include_last_offset=True, _weight=torch.zeros(20, 2))
    optimizer, orders, losses = torch.optim.SGD(model.parameters(), 2.0), set(), []
    with torch.sparse.check_sparse_tensor_invariants():
        for epoch in range(3):
            data.set_epoch(epoch)
            batches = list(loader)
            for batch in batches:
                values, (offsets,) = batch["ids"]
                assert torch.equal(batch["same"].coalesce().values(), values)
                assert set(batch["tag"]) == {"a"}
                loss = torch.nn.functional.cross_entropy(model(values, offsets), batch["label"])
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                losses.append(loss.item())
            assert sorted(seen(batches)) == list(range(600))
            orders.add(tuple(seen(batches)))
    assert len(orders) == 3
    assert losses[-1] < losses[0] / 5


@pytest.mark.slow
def test_two_ranks_with_their_own_workers(tmp_path):
    write_numbered(tmp_path, [30, 30, 41])
    script = """
        import json, os, torch
        os.chdir({folder!r})
        data = js.torch.RecordDataset("part-*", js.io.infer_features("part-00"), 7, shuffle=9)
        torch.distributed.init_process_group(
            "gloo", store=torch.distributed.FileStore("store", 2), rank={rank}, world_size=2
        )
        loaders = [data] + [
            torch.utils.data.DataLoader(
                data, None, num_workers=2 - {rank}, multiprocessing_context=method
            )
            for method in {methods}
        ]
        print(json.dumps([sorted(int(n) for b in loader for n in b["n"]) for loader in loaders]))
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()
    """
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    ranks = [
        processes.start(
            script.format(folder=str(tmp_path), rank=rank, methods=METHODS),
            GLOO_SOCKET_IFNAME=loopback,
        )
        for rank in range(2)
    ]
    first, second = (json.loads(processes.finish(rank).splitlines()[-1]) for rank in ranks)
    assert sorted(first[0] + second[0]) == list(range(101))
    assert (len(first[0]), len(second[0])) == (51, 50)
    for passes in first, second:
        assert passes[1:] == [passes[0]] * len(METHODS)
