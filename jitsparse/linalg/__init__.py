"""Iterative solvers with SciPy's signatures, algorithms and return values, in fewer passes."""

from .. import _signatures
from ._bicgstab import bicgstab
from ._cg import cg
from ._expm_multiply import expm_multiply
from ._gmres import gmres
from ._lsmr import lsmr
from ._lsqr import lsqr
from ._minres import minres

__all__ = ["bicgstab", "cg", "expm_multiply", "gmres", "lsmr", "lsqr", "minres"]

_signatures.shorten(globals())
