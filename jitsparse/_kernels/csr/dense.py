"""From CSR or CSC to a dense array."""

from numba import uint64

from ..._runtime import CHUNK, kernel
from ..._runtime.tuning import DENSE_TASK_BYTES
from ..base.arrays import Array, as_unsigned
from ..base.compressed import Compressed
from ..base.offsets import over_runs
from .transpose import tocsc


@kernel
def _write_rows(indptr: Array, indices: Array, data: Array, out: Array) -> None:
    last = uint64(out.shape[1] - 1)
    for row in range(len(out)):
        for i in range(uint64(indptr[row]), uint64(indptr[row + 1])):
            out[row, min(uint64(indices[i]), last)] = data[i]


def write_dense(m: Compressed, out: Array) -> None:
    """Store a checked matrix without repeats in a C-contiguous array of its dtype."""
    m = tocsc(m) if m.major_axis else m
    data, to = as_unsigned(m.data), as_unsigned(out)
    over_runs(
        lambda lo, hi: _write_rows(m.indptr[lo : hi + 1], m.indices, data, to[lo:hi]),
        m.indptr,
        _task_size(m, out),
    )


@kernel
def add_rows(indptr: Array, indices: Array, data: Array, out: Array) -> bool:
    for row in range(len(out)):
        for i in range(uint64(indptr[row]), uint64(indptr[row + 1])):
            column = uint64(indices[i])
            if column >= uint64(out.shape[1]):
                return False
            out[row, column] += data[i]
    return True


def add_to_dense(m: Compressed, out: Array) -> None:
    """Add the entries to an array with a row for each row of `m`, in its dtype as SciPy does."""
    if not all(
        over_runs(
            lambda lo, hi: add_rows(*m.rows(lo, hi), out[lo:hi]), m.indptr, _task_size(m, out)
        )
    ):
        m.raise_outside()


def _task_size(m: Compressed, out: Array) -> int:
    return min(CHUNK, max(m.nnz * DENSE_TASK_BYTES // max(out.nbytes, 1), 64))
