"""Laying vectors end to end, on several threads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._runtime import CHUNK, kernel, routine, run_tasks, threads_for
from .arrays import Array, as_unsigned, fits_unsigned, frozen

_LEAST = CHUNK // 4  # Elements in a vector, below which NumPy is as fast.
_TASK_BYTES = 1 << 22  # Threads that touch a fresh huge page together would both clear it.


@routine
def _copy_part(task: int, count: int, source: Array, shift: Any, out: Array) -> bool:
    own = slice(len(out) * task // count, len(out) * (task + 1) // count)
    source, out = source[own], out[own]
    for i in range(len(out)):
        out[i] = source[i] + shift
    return True


@kernel
def _copy(source: Array, shift: Any, out: Array, tasks: int, threads: int) -> None:
    run_tasks(_copy_part, tasks, threads, (source, shift, out))


def copy_shifted(source: Array, shift: int, out: Array) -> None:
    """``out[:] = source + shift``, for vectors of one length. Only integers may have a shift."""
    is_same = source.dtype == out.dtype and fits_unsigned(out.dtype)
    if len(out) < _LEAST or not (is_same or source.dtype.kind == out.dtype.kind == "i"):
        if shift:
            np.add(source, shift, out=out, dtype=out.dtype, casting="unsafe")
        else:
            np.copyto(out, source, "unsafe")
        return
    source, tasks = frozen(source), 1 << max(out.nbytes // _TASK_BYTES, 1).bit_length()
    if is_same:
        source, out = as_unsigned(source), as_unsigned(out)
        shift %= 1 << 8 * out.itemsize  # A negative one then adds by wrapping around.
    _copy(source, out.dtype.type(shift), out, tasks, threads_for(tasks))


def concatenate(
    vectors: Sequence[Array], dtype: DTypeLike | None = None, shifts: Sequence[int] | None = None
) -> Array:
    """Join vectors in a new one of `dtype`, or of the first one's. Each has its shift added."""
    out = np.empty(sum(map(len, vectors)), vectors[0].dtype if dtype is None else dtype)
    if shifts is None and 0 < len(out) < _LEAST * len(vectors):
        return np.concatenate(vectors, out=out, casting="unsafe")
    at = 0
    for vector, shift in zip(vectors, shifts or [0] * len(vectors), strict=True):
        copy_shifted(vector, shift, out[at : (at := at + len(vector))])
    return out
