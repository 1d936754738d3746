"""Sparse matrices in your own ``@njit`` functions.

Importing this module teaches Numba SciPy's CSR, CSC and COO classes and `SparseTensor`, with their
operators and methods, and some functions of jitsparse. A function means the same with and without
the decorator, and runs the same kernels as a call from Python does.
"""

from .. import _signatures
from . import _attributes, _cellwise, _entries, _products, _ranking, _segments, _threads  # noqa: F401
from ._indexing import column, row

# Users' caches name these two, so they must stay here under these names.
from ._internals import _check_version  # noqa: F401
from ._types import _restore_type  # noqa: F401

__all__ = ["column", "row"]

_signatures.shorten(globals())
