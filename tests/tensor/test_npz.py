"""`save` and `load`, with SciPy at the other end, and on damaged files."""

import os
import pickle

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js

from ..support.calls import plain

X = js.SparseTensor([[1, 0], [0, 2], [1, 0]], [5.0, 0.0, 7.0], [2, 4])
VALUES = [
    *(np.array([1, 0, 2], dtype) for dtype in ("?", "u1", ">i4", "f2", "c16", "g")),
    ["é\0", "", "\ud800 lone"],
    [b"\xff\0", b"", b"\0"],
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.npz"


@pytest.mark.parametrize("values", VALUES)
@pytest.mark.parametrize("shape", [(9,), (9, 2**62), (9, 9, 9)])
def test_entries_come_back_as_they_were(path, values, shape):
    x = js.SparseTensor.from_coords([[8, 0, 8]] * len(shape), values, shape)
    for tensor in x, x[:0]:
        js.save(path, tensor, compressed=len(shape) == 3)
        assert plain(js.load(path)) == plain(tensor)


@pytest.mark.parametrize("format", ["coo", "csr", "csc", "bsr", "dia"])
def test_files_pass_both_ways_with_scipy(path, format):
    m = X.to_scipy(format)
    scipy.sparse.save_npz(path, m)
    np.testing.assert_array_equal(js.load(path).to_dense(), X.to_dense(), strict=True)
    js.save(path, m)
    theirs = scipy.sparse.load_npz(path)
    assert type(theirs) is (type(m) if format[0] == "c" else scipy.sparse.coo_array)
    np.testing.assert_array_equal(theirs.toarray(), X.to_dense(), strict=True)


@pytest.mark.skipif(scipy.__version__ < "1.17", reason="SciPy saves only matrices before")
def test_other_ranks_pass_both_ways_too(path):
    for x in X[1], X[None]:
        js.save(path, x)
        scipy.sparse.save_npz(path, scipy.sparse.load_npz(path))
        assert plain(js.load(path)) == plain(x)


def test_a_url():
    pytest.importorskip("fsspec")
    js.save("memory://tensors/x.npz", X)
    assert plain(js.load("memory://tensors/x.npz")) == plain(X)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    js.save(path, X)

    def disk_full(*args, **kwargs):
        raise OSError("no space left")

    with pytest.raises(ValueError, match="out of bounds"):
        js.save(path, js.SparseTensor([5], [1], [2], validate=False))
    monkeypatch.setattr(np.lib.format, "write_array", disk_full)
    with pytest.raises(OSError, match="no space"):
        js.save(path, X * 2)
    assert (plain(js.load(path)), os.listdir(path.parent)) == (plain(X), ["x.npz"])


@pytest.mark.parametrize("compressed", [False, True])
def test_damage_raises_or_does_no_harm(path, compressed):
    js.save(path, X, compressed=compressed)
    whole, refused = path.read_bytes(), 0
    for at in range(0, len(whole), 11):
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 0x0C]) + whole[at + 1 :]:
            path.write_bytes(damaged)
            try:
                found = js.load(path)
            except ValueError:
                refused += 1
            else:
                assert plain(found) == plain(X)
    assert refused > len(whole) / 8


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"row": [2]}, "index 2 on axis 0"),
        ({"row": [0.5]}, "integers"),
        ({"data": [1, 2]}, "length 2"),
        ({"data": np.array([print], object)}, "allow_pickle=False"),
        ({"format": "lil"}, "its format"),
        ({"format": "csr"}, "lacks 'indices'"),
        ({"format": "csr", "indices": [9], "indptr": [0, 1, 1]}, "index 9 on axis 1"),
        ({"format": "csr", "indices": [0], "indptr": [0, 9, 1]}, "indptr"),
        ({"format": "bsr", "data": [[[1]]], "indices": [9], "indptr": [0, 1, 1]}, "9"),
        ({"format": "csr", "indices": [0.7], "indptr": [0, 1, 1]}, "indices must hold integers"),
        (
            {"format": "bsr", "data": np.ones((1, 0, 1)), "indices": [0], "indptr": [0, 1]},
            "damaged",
        ),
        ({"text_offsets": [0, 9], "utf8": np.uint8([97])}, "text_offsets"),
    ],
)
def test_wrong_contents(path, changes, message):
    np.savez(
        path, **{"format": "coo", "shape": [2, 2], "row": [0], "col": [0], "data": [1]} | changes
    )
    with pytest.raises(ValueError, match=rf"x\.npz.*{message}"):
        js.load(path)


def test_a_missing_file_and_the_functions_own_pickles(path):
    with pytest.raises(FileNotFoundError):
        js.load(path)
    assert b"_npz" not in pickle.dumps([js.save, js.load])
