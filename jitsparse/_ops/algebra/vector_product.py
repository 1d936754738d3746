"""The shortest path, for the commonest call: SciPy's CSR or CSC times a NumPy vector.

Solvers make this call in a loop, and on 20,000 entries the kernel takes 10 microseconds. So one
lookup stands for all the checks of dtypes and layouts, and whatever it does not know goes the
general way, which also words the errors.
"""

import itertools
from typing import Any

import numpy as np

from ..._formats.scipy_write import OWN_CLASSES
from ..._kernels.base.arrays import Array
from ..._kernels.csr import csc_matvec, csr_matvec

_LONGEST_SIDE = 1 << 28  # A longer result may not fit, which the general way finds out.
_INDICES, _FLOATS = (tuple(map(np.dtype, names)) for names in (("i4", "i8"), "fdFD"))
_MAJOR_AXES = {
    cls: axis for cls in OWN_CLASSES for axis in (0, 1) if cls.__name__[:3] == ("csr", "csc")[axis]
}
_PLANS = {
    (index, index, values, factors): (
        tuple((dtype.itemsize,) for dtype in (index, index, values)),
        np.promote_types(values, factors),
    )
    for index, values, factors in itertools.product(_INDICES, _FLOATS, _FLOATS)
}
"""By the dtypes of `indptr`, `indices`, `data` and the vector: the matrix's strides, and the
result's dtype."""


def times_vector(m: Any, vector: Array, as_scipy: bool) -> Array | None:
    """``m @ vector``, which may be a column; None if anything is unusual. See `matvec`."""
    if (major_axis := _MAJOR_AXES.get(type(m))) is None:
        return None
    indptr, indices, data, shape = m.indptr, m.indices, m.data, m.shape
    if not type(indptr) is type(indices) is type(data) is np.ndarray or len(shape) != 2:
        return None
    plan = _PLANS.get((indptr.dtype, indices.dtype, data.dtype, vector.dtype))
    if plan is None or plan[0] != (indptr.strides, indices.strides, data.strides):
        return None
    rows, columns = shape
    if (dense := vector.shape) != (columns,) and dense != (columns, 1):
        return None
    if len(indptr) != shape[major_axis] + 1 or rows > _LONGEST_SIDE:
        return None
    if indptr.item(0) or not indptr.item(-1) == len(indices) == len(data):
        return None
    out, vector = np.empty(rows, plan[1]), vector.ravel()
    if major_axis:
        is_sound = csc_matvec(indptr, indices, data, vector, out, as_scipy)
    else:
        is_sound = csr_matvec(indptr, indices, data, vector, columns, out, as_scipy)
    return None if not is_sound else out if len(dense) == 1 else out[:, None]
