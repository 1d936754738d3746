"""Tensors in NumPy's .npz files, laid out as SciPy's `save_npz` lays them out."""

import io
import itertools
import lzma
import zipfile
import zlib
from typing import Any, BinaryIO

import numpy as np
import scipy.sparse

from . import _pickles, _signatures
from ._formats.coo import coo_from_coords
from ._formats.inputs import as_integers, as_offsets, as_shape, check_choice
from ._formats.read import read
from ._kernels.base.arrays import Array, index_dtype
from ._kernels.base.compressed import Compressed
from ._kernels.base.coords import check_bounds
from ._tensor.tensor import SparseTensor, as_sparse, as_tensor
from .io.files.paths import Path, as_path, is_url, open_to_read
from .io.write.drafts import draft_of

__all__ = ["load", "save"]

_INDEX_ARRAYS = dict.fromkeys(["csr", "csc", "bsr"], ("indices", "indptr")) | {"dia": ("offsets",)}
# A damaged header can make `zipfile` ask for a password, or try another decompressor.
_DAMAGE = zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError


def save(path: Path, x: Any, *, compressed: bool = False) -> None:
    """Write a sparse array of any rank and dtype to an .npz file, which holds no pickle.

    The file takes its name only once it is complete, so a failure leaves any earlier one whole.
    `scipy.sparse.load_npz` reads a matrix of SciPy's dtypes too, and from 1.17 any rank.

    Parameters
    ----------
    path : str or pathlib.Path
        Or a URL. No suffix is added.
    x : sparse
        Its entries are stored as they are: CSR and CSC as such, and all else as COO.
    compressed : bool
        Make a smaller file, far more slowly.

    Examples
    --------
    >>> js.save("words.npz", js.string_split(["a b", "c"]))
    >>> js.to_ragged(js.load("words.npz"))
    [['a', 'b'], ['c']]
    """
    name, x = as_path(path), read(x).check()
    arrays: dict[str, Any] = {"shape": np.array(x.shape, np.int64), "_is_array": True}
    if isinstance(x, Compressed):
        indptr = x.indptr.astype(index_dtype(max(x.nnz, *x.shape)))
        arrays |= {"indices": x.indices, "indptr": indptr, "data": x.data}
        arrays["format"] = (b"csr", b"csc")[x.major_axis]
    else:
        check_bounds(x.coords, x.shape)  # Again, since a file that cannot be loaded is lost data.
        axes = {"row": x.coords[0], "col": x.coords[1]} if x.ndim == 2 else {"coords": x.coords}
        values = _encoded(x.values) if x.dtype == object else {"data": x.values}
        arrays |= {"format": b"coo", **axes, **values}
    with draft_of(name) as file:
        (np.savez_compressed if compressed else np.savez)(file, **arrays)


def _encoded(texts: Array) -> dict[str, Array]:
    """NumPy would pickle objects, and its own strings are padded and lose final zero bytes."""
    is_str = len(texts) == 0 or isinstance(texts[0], str)
    parts = [text.encode(errors="surrogatepass") for text in texts] if is_str else texts.tolist()
    return {
        "utf8" if is_str else "bytes": np.frombuffer(b"".join(parts), np.uint8),
        "text_offsets": np.fromiter(itertools.accumulate(map(len, parts), initial=0), np.int64),
    }


def load(path: Path) -> SparseTensor:
    """Read a file of `save`, or one of any format from `scipy.sparse.save_npz`.

    Nothing is unpickled. A damaged file, or one with an index out of range, raises `ValueError`.

    Examples
    --------
    >>> scipy.sparse.save_npz("eye.npz", scipy.sparse.eye_array(2, format="csr"))
    >>> js.load("eye.npz").to_dense().tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    with open_to_read(name := as_path(path)) as opened:
        file = io.BytesIO(opened.read()) if is_url(name) else opened  # A download cannot seek.
        try:
            return _tensor(_arrays(file))
        except KeyError as error:
            raise ValueError(f"{name} holds no sparse array: it lacks {error}") from None
        except (ValueError, TypeError, ArithmeticError, *_DAMAGE) as error:
            raise ValueError(f"{name} is damaged, or no sparse .npz file: {error}") from error


def _arrays(file: BinaryIO) -> dict[str, Array]:
    """Each member is read whole first, since `numpy.load` may stop short of its checksum."""
    with zipfile.ZipFile(file) as archive:
        members = ((name, io.BytesIO(archive.read(name))) for name in archive.namelist())
        return {
            name.removesuffix(".npy"): np.lib.format.read_array(member, allow_pickle=False)
            for name, member in members
        }


def _tensor(arrays: dict[str, Array]) -> SparseTensor:
    format, shape = arrays["format"].astype(str).item(), as_shape(arrays["shape"], "shape")
    check_choice(format, "its format", ("coo", *_INDEX_ARRAYS))
    if format != "coo":
        # SciPy would round indices that are floats.
        parts = arrays["data"], *(as_integers(arrays[key], key) for key in _INDEX_ARRAYS[format])
        return as_sparse(getattr(scipy.sparse, f"{format}_array")(parts, shape))
    coords = arrays["coords"] if "coords" in arrays else (arrays["row"], arrays["col"])
    values = _decoded(arrays) if "text_offsets" in arrays else arrays["data"]
    return as_tensor(coo_from_coords(coords, values, shape).check())


def _decoded(arrays: dict[str, Array]) -> Array:
    is_str = "utf8" in arrays
    blob = arrays["utf8" if is_str else "bytes"].tobytes()
    offsets = as_offsets(arrays["text_offsets"], "text_offsets", len(blob)).tolist()
    parts = (blob[start:stop] for start, stop in itertools.pairwise(offsets))
    texts = (part.decode(errors="surrogatepass") for part in parts) if is_str else parts
    return np.fromiter(texts, object, len(offsets) - 1)


_pickles.publish(globals(), "jitsparse")
_signatures.shorten(globals())
