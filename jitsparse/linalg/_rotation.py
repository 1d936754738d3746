"""Givens rotations."""

import math
from typing import Any

import numpy as np


def rotation(a: Any, b: Any) -> tuple[Any, Any, Any]:
    """The cosine, the sine and the length `r` that turn real ``(a, b)`` into ``(r, 0)``.

    They are NumPy's floats, so that a later division by zero warns and does not raise.
    """
    r = np.float64(math.hypot(a, b))
    return (a / r, b / r, r) if r else (r, r, r)
