"""Tensors for PyTorch, and its data set under workers and ranks."""

import copy
import itertools
import json
import math
import multiprocessing
import pickle
import sys
import types
from pathlib import Path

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
    second = seen(data)
    assert second != first != seen(other)
    data.set_epoch(0)
    assert seen(data) == first == seen(data)
    data.set_epoch(1)
    assert seen(data) == second
    other.set_epoch(1)
    assert first != seen(data) != seen(other)
    stored = pickle.dumps(data)
    assert seen(pickle.loads(stored)) == seen(data)
    assert b"jitsparse.io._" not in stored
    assert b"jitsparse.torch._" not in stored


def orders(paths, epochs, workers=0):
    """Those of the first epochs, each from a data set of its own."""
    for epoch in range(epochs):
        data = js.torch.RecordDataset(paths, N, 8, shuffle=30)
        data.set_epoch(epoch)
        yield seen(torch.utils.data.DataLoader(data, None, num_workers=workers))


def test_a_copy_goes_on_from_the_same_epoch_and_then_counts_alone(tmp_path):
    paths = write_numbered(tmp_path, [40, 60])
    data, expected = js.torch.RecordDataset(paths, N, 8, shuffle=30), list(orders(paths, 3))
    assert seen(data) == expected[0]
    for twin in pickle.loads(pickle.dumps(data)), copy.deepcopy(data), data:
        assert [seen(twin), seen(twin)] == expected[1:]


def test_data_sets_that_the_first_release_stored():
    """The second was stored after `set_epoch(3)`. The orders are those that the release gave."""
    fsspec = pytest.importorskip("fsspec")
    js.io.write_records("memory://stored/part", js.io.encode_examples({"n": range(20)}))
    fresh, fixed = pickle.loads(Path(__file__).with_name("record_datasets.pickle").read_bytes())
    first = [9, 5, 10, 0, 6, 3, 8, 1, 16, 11, 15, 2, 7, 13, 18, 17, 14, 4, 12, 19]
    third = [6, 2, 1, 3, 10, 14, 9, 7, 17, 13, 11, 18, 4, 0, 16, 19, 15, 5, 8, 12]
    assert seen(fresh) == first != seen(fresh)
    assert seen(fixed) == third == seen(fixed)
    fsspec.filesystem("memory").rm("stored", recursive=True)


def test_a_data_set_from_inference_mode(tmp_path):
    paths = write_numbered(tmp_path, [40])
    with torch.inference_mode():
        data = js.torch.RecordDataset(paths, N, 8, shuffle=30)
        twin = pickle.loads(pickle.dumps(data))
    for each in data, twin:
        each.set_epoch(1)
        assert seen(each) == list(orders(paths, 2))[1]


@pytest.mark.slow
@pytest.mark.parametrize("is_persistent", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_epochs_under_workers(tmp_path, method, is_persistent):
    paths = write_numbered(tmp_path, [40, 60, 9])
    expected = list(orders(paths, 3, workers=2))
    assert len(set(map(tuple, expected))) == 3
    assert all(sorted(order) == list(range(109)) for order in expected)
    data, random = js.torch.RecordDataset(paths, N, 8, shuffle=30), torch.Generator()
    options = {"multiprocessing_context": method, "persistent_workers": is_persistent}
    loader = torch.utils.data.DataLoader(data, None, num_workers=2, generator=random, **options)
    random.manual_seed(0)
    assert seen(loader) == expected[0]
    for epoch, later in (1, 2), (2, 0):
        random.manual_seed(0)  # The workers of every pass then get the same seeds from PyTorch.
        begun = iter(loader)
        data.set_epoch(later)
        assert seen(begun) == expected[epoch]


@pytest.mark.slow
def test_two_passes_at_once(tmp_path):
    paths = write_numbered(tmp_path, [40, 60, 9])
    data = js.torch.RecordDataset(paths, N, 8, shuffle=30)
    loader = torch.utils.data.DataLoader(data, None, num_workers=2)
    passes = iter(loader), iter(loader)
    assert sorted(map(seen, passes)) == sorted(orders(paths, 2, workers=2))


def write_two_passes(data, path):
    path.write_text(json.dumps([seen(data), seen(data)]))


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_processes_that_inherit_a_data_set_count_their_own_epochs(tmp_path, method):
    paths, context = write_numbered(tmp_path, [40]), multiprocessing.get_context(method)
    data = js.torch.RecordDataset(paths, N, 8, shuffle=30)
    children = [context.Process(target=write_two_passes, args=(data, tmp_path / n)) for n in "ab"]
    del data
    for child in children:
        child.start()
    for child, name in zip(children, "ab", strict=True):
        child.join()
        assert json.loads((tmp_path / name).read_text()) == list(orders(paths, 2))


@pytest.fixture
def act_as(monkeypatch):
    """Makes PyTorch report a rank and a worker, for more cases than real processes could try."""

    def act_as(rank, ranks, worker=0, workers=1):
        info = types.SimpleNamespace(id=worker, num_workers=workers, seed=worker)
        monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
        monkeypatch.setattr(torch.distributed, "get_rank", lambda: rank)
        monkeypatch.setattr(torch.distributed, "get_world_size", lambda: ranks)
        monkeypatch.setattr(torch.utils.data, "get_worker_info", lambda: info)

    return act_as


@pytest.mark.parametrize("shuffle", [0, 5])
@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("sizes", "size"),
    [
        ([10, 50], 8),
        ([17], 8),
        ([33], 8),
        ([0, 5, 0, 8], 2),
        ([12], 1),
        ([0], 3),
        ([70_001, 9], 9000),
    ],
)
def test_ranks_take_equal_steps_over_each_record_once(
    tmp_path, act_as, sizes, size, ranks, shuffle
):
    paths = write_numbered(tmp_path, sizes, "GZIP" if ranks == 3 else None)
    data = js.torch.RecordDataset(paths, N, size, shuffle=shuffle, split_ranks=True)
    data.set_epoch(1)
    everything = []
    for rank in range(ranks):
        batches = []
        for worker in range(workers := rank + 1):
            act_as(rank, ranks, worker, workers)
            batches += numbers(copy.copy(data))
        assert len(batches) == math.ceil(sum(sizes) / ranks / size)
        assert all(len(batch) == size for batch in batches[:-2])
        assert all(0 < len(batch) <= size for batch in batches)
        everything += itertools.chain(*batches)
    assert (sorted(everything) if shuffle else everything) == list(range(sum(sizes)))


@pytest.mark.parametrize("sizes", [[10] * 4, [40]])
def test_the_deal_changes_with_the_epoch_that_is_set(tmp_path, act_as, sizes):
    data = js.torch.RecordDataset(
        write_numbered(tmp_path, sizes), N, 8, shuffle=50, split_ranks=True
    )
    act_as(0, 2)
    deals = set()
    for epoch in range(8):
        data.set_epoch(epoch)
        deals.add(frozenset(seen(data)))
    assert len(deals) > 2


@pytest.mark.parametrize("epoch", [None, 3])
@pytest.mark.parametrize("sizes", [[10, 7, 12, 11], [40]])
def test_ranks_with_their_own_seeds_and_extra_passes(tmp_path, act_as, sizes, epoch):
    paths, everything = write_numbered(tmp_path, sizes), []
    for rank in range(3):
        act_as(rank, 3)
        data = js.torch.RecordDataset(paths, N, 4, shuffle=50, seed=rank, split_ranks=True)
        if epoch is not None:
            data.set_epoch(epoch)
        passes = [tuple(seen(data)) for _ in range(rank + 1)]
        assert len(set(passes)) == (len(passes) if epoch is None else 1)
        everything += passes[-1]
    assert sorted(everything) == list(range(40))


def test_several_ranks_must_say_who_reads_what(tmp_path, act_as):
    paths = write_numbered(tmp_path, [250] * 4)
    early = js.torch.RecordDataset(paths, N, 100)
    act_as(0, 4)
    for use in lambda: iter(early), lambda: js.torch.RecordDataset(paths, N, 100):
        with pytest.raises(ValueError, match=r"4 ranks.*split_ranks=True.*split_ranks=False"):
            use()
    assert seen(js.torch.RecordDataset(paths, N, 100, split_ranks=False)) == list(range(1000))


@pytest.mark.parametrize(
    ("records", "size", "remedy"), [(5, 1, "2 or more"), (1, 8, "fewer ranks")]
)
def test_steps_that_cannot_be_equal_raise_on_every_rank(tmp_path, act_as, records, size, remedy):
    data = js.torch.RecordDataset(write_numbered(tmp_path, [records]), N, size, split_ranks=True)
    for rank in 0, 1:
        act_as(rank, 2)
        with pytest.raises(ValueError, match=remedy):
            iter(data)


@pytest.mark.parametrize("records", [0, 9, 11])
def test_a_file_that_changed_since_it_was_counted(tmp_path, act_as, records):
    data = js.torch.RecordDataset(write_numbered(tmp_path, [10]), N, 4, split_ranks=True)
    write_numbered(tmp_path, [records])
    act_as(1, 2)
    with pytest.raises(js.io.RecordError, match="has changed since its 10 records were counted"):
        list(data)


def test_a_misspelt_key_is_named(tmp_path):
    data = js.torch.RecordDataset(write_numbered(tmp_path, [3]), {"pat": RaggedFeature(bytes)}, 2)
    with pytest.warns(UserWarning, match="'pat'; the nearest key is 'pad'"):
        list(data)


def test_bad_arguments_are_refused_before_any_worker_starts(tmp_path):
    paths = write_numbered(tmp_path, [1])
    with pytest.raises(ValueError, match="shuffle must be at least 0"):
        js.torch.RecordDataset(paths, N, 1, shuffle=-1)
    with pytest.raises(TypeError, match="features must be a dict"):
        js.torch.RecordDataset(paths, None, 1)
    with pytest.raises(TypeError, match="split_ranks must be True, False or None"):
        js.torch.RecordDataset(paths, N, 1, split_ranks="no")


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


def on_two_ranks(script, folder):
    """The last line that each prints, as JSON."""
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    ranks = [
        processes.start(
            script.format(folder=str(folder), rank=rank, methods=METHODS),
            GLOO_SOCKET_IFNAME=loopback,
        )
        for rank in range(2)
    ]
    try:
        return [json.loads(processes.finish(rank).splitlines()[-1]) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()


@pytest.mark.slow
def test_distributed_training_on_unequal_files(tmp_path):
    write_numbered(tmp_path, [10, 50])
    script = """
        import datetime, json, os, torch
        os.chdir({folder!r})
        torch.distributed.init_process_group(
            "gloo",
            store=torch.distributed.FileStore("store", 2),
            rank={rank},
            world_size=2,
            timeout=datetime.timedelta(seconds=120),
        )
        features = dict(n=js.io.FixedLenFeature((), np.int64))
        data = js.torch.RecordDataset(
            "part-*", features, 8, shuffle=20, seed={rank}, split_ranks=True
        )
        if {rank} == 0:
            next(iter(data))  # A look at one batch is a pass that the other rank does not make.
        loader = torch.utils.data.DataLoader(data, None, num_workers=2 * {rank})
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))
        optimizer, epochs = torch.optim.SGD(model.parameters(), 1e-4), [[], [], []]
        for steps in epochs:
            for batch in loader:
                optimizer.zero_grad()
                model(batch["n"][:, None].float()).square().mean().backward()
                optimizer.step()
                steps.append(batch["n"].tolist())
        checked = []
        if {rank} == 0:
            whole = js.torch.RecordDataset("part-*", features, 8, split_ranks=False)
            checked = [n for batch in whole for n in batch["n"].tolist()]
        print(json.dumps([epochs, model.module.weight.item(), checked]))
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()
    """
    (first, weight, checked), (second, other_weight, _) = on_two_ranks(script, tmp_path)
    for steps, other_steps in zip(first, second, strict=True):
        assert len(steps) == len(other_steps) == 4
        assert sorted(itertools.chain(*steps, *other_steps)) == list(range(60))
    assert first[0] != first[1] != first[2]
    assert weight == other_weight
    assert checked == list(range(60))


@pytest.mark.slow
def test_two_ranks_with_their_own_workers(tmp_path):
    write_numbered(tmp_path, [30, 30, 41])
    script = """
        import json, os, torch
        os.chdir({folder!r})
        features = js.io.infer_features("part-00")
        data = js.torch.RecordDataset("part-*", features, 7, shuffle=9, split_ranks=True)
        data.set_epoch(0)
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
    first, second = on_two_ranks(script, tmp_path)
    assert sorted(first[0] + second[0]) == list(range(101))
    assert (len(first[0]), len(second[0])) == (50, 51)
    for passes in first, second:
        assert passes[1:] == [passes[0]] * len(METHODS)
