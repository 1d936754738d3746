"""Weights that credit a model for finding rare labels."""

import math
import numbers
from typing import Any

import numpy as np

from .._kernels.base.arrays import Array, allocate
from .inputs.labels import read_labels_alone


def inverse_propensity(train_labels: Any, *, a: float = 0.55, b: float = 1.5) -> Array:
    """Return one weight for each item, for the `propensity` argument of `evaluate`.

    An item relevant to n of the N rows weighs ``1 + (ln N - 1) (b + 1)^a (n + b)^-a``, after Jain,
    Prabhu and Varma (2016). From `Ids`, the items end at the greatest id.

    Examples
    --------
    >>> js.inverse_propensity([[1, 0], [1, 0], [1, 1]] * 10).round(2).tolist()
    [1.6, 2.04]
    """
    for name, value in ("a", a), ("b", b):
        if not isinstance(value, numbers.Real):
            raise TypeError(f"{name} must be a number, got {value!r}")
        if not 0 < value < math.inf:
            raise ValueError(f"{name} must be finite and above 0, got {value}")
    labels, shape = read_labels_alone(train_labels, "train_labels")
    if (rows := math.prod(shape[:-1])) < 3:
        raise ValueError(f"train_labels needs at least 3 rows for weights above 1, got {rows}")
    counts = allocate(shape[-1:], np.float64, zeroed=True)
    for lists in labels.blocks():
        np.add.at(counts, lists.indices[lists.data > 0], 1.0)
    return 1 + (math.log(rows) - 1) * (b + 1) ** a * (counts + b) ** -a
