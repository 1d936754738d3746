"""Dense vectors for iterative solvers, whose operations are fused into few passes over memory."""

from .diagonals import as_diagonals
from .passes import RowMatrix
from .workspace import Vector, dots, largest, new_vectors

__all__ = ["RowMatrix", "Vector", "as_diagonals", "dots", "largest", "new_vectors"]
