"""Einstein's notation, and NumPy's other ways to name the axes of a product."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..._formats.convert import Sparse
from ..._formats.inputs import as_int
from ..arguments import Operand, as_axes, as_operand
from .contraction import Labels, contract

_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


def einsum(subscripts: str, *operands: Any) -> Any:
    """Sum products over named axes, as `numpy.einsum` would on the dense arrays.

    The result is sparse if it keeps two or more axes of the sparse operands, and is then sorted and
    without zeros. Otherwise it is dense. Dtypes are as in `matmul`, and cells with no entry are
    skipped. The work is the stored entries times the cells of the axes that only dense operands
    have, so multiply a chain of dense matrices together first.

    Parameters
    ----------
    subscripts : str
        As in NumPy, with or without ``->``. ``...`` and axes of size 1 broadcast.
    operands
        One or two sparse arrays, and any number of dense ones.

    Examples
    --------
    >>> x = js.SparseTensor([[0, 1, 0], [1, 0, 1]], [2, 3], [2, 2, 2])
    >>> js.einsum("ijk,k->ij", x, [1, 10]).to_dense().tolist()
    [[0, 2], [30, 0]]

    The MTTKRP of a tensor factorisation takes one pass over the entries:

    >>> factor = np.array([[1, 2], [3, 4]])
    >>> js.einsum("ijk,jr,kr->ir", x, factor, factor).tolist()
    [[6, 16], [9, 24]]
    """
    if not isinstance(subscripts, str):
        raise TypeError(
            f'subscripts must be a string such as "ijk,k->ij", got {type(subscripts).__name__}; '
            "lists of axis numbers are not supported"
        )
    given = [as_operand(x, f"operands[{i}]") for i, x in enumerate(operands)]
    if (count := sum(isinstance(x, Sparse) for x in given)) not in (1, 2):
        advice = "contract them two at a time" if count else "numpy.einsum takes dense ones alone"
        raise TypeError(f"{subscripts!r} needs one or two sparse operands, got {count}; {advice}")
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    if len(terms := left.split(",")) != len(given):
        raise ValueError(f"{subscripts!r} names {len(terms)} operands, got {len(given)}")
    inputs = [_labels(term, x, i) for i, (term, x) in enumerate(zip(terms, given, strict=True))]
    _check_sizes(given, inputs, subscripts)
    if not arrow:
        right = "..." + "".join(sorted(a for a in left if a.isalpha() and left.count(a) == 1))
    return _sum_of_products(given, inputs, _output(right, inputs, subscripts))


def _split(term: str) -> tuple[str, bool, str]:
    """The letters before ``...``, whether it is there, and the letters after it."""
    if not (match := _TERM.fullmatch(term)):
        raise ValueError(f"subscripts may hold letters and one ... for each array, got {term!r}")
    return match[1], bool(match[2]), match[3]


def _labels(term: str, x: Operand, i: int) -> list[Hashable]:
    """The axes of ``...`` are labelled -n to -1, so that they line up from the right."""
    before, has_dots, after = _split(term)
    if (unnamed := x.ndim - len(before + after)) < 0 or (unnamed and not has_dots):
        raise ValueError(f"subscripts {term!r} do not fit operands[{i}], of shape {x.shape}")
    return [*before, *range(-unnamed, 0), *after]


def _check_sizes(operands: Sequence[Operand], inputs: Sequence[Labels], subscripts: str) -> None:
    seen: list[tuple[Hashable, int, int]] = []
    for i, (x, labels) in enumerate(zip(operands, inputs, strict=True)):
        for label, size in zip(labels, x.shape, strict=True):
            for _, other, j in (axis for axis in seen if axis[0] == label):
                if size != other and (i == j or 1 not in (size, other)):
                    name = repr(label) if isinstance(label, str) else "an axis of ..."
                    raise ValueError(
                        f"in {subscripts!r}, {name} has size {other} in operands[{j}] "
                        f"and {size} in operands[{i}]"
                    )
            seen.append((label, size, i))


def _output(term: str, inputs: Sequence[Labels], subscripts: str) -> list[Hashable]:
    before, has_dots, after = _split(term)
    known = {label for labels in inputs for label in labels}
    for letter in before + after:
        if letter not in known or term.count(letter) > 1:
            fault = "twice" if letter in known else "though no operand has it"
            raise ValueError(f"the output of {subscripts!r} names {letter!r} {fault}")
    unnamed = sorted(label for label in known if isinstance(label, int))
    if unnamed and not has_dots:
        raise ValueError(f"the output of {subscripts!r} needs ... for the axes with no letter")
    return [*before, *unnamed, *after]


def _sum_of_products(operands: Sequence[Operand], inputs: Sequence[Labels], output: Labels) -> Any:
    pairs = zip(operands, inputs, strict=True)
    of_sparse = {label for x, labels in pairs if isinstance(x, Sparse) for label in labels}
    return contract(operands, inputs, output, sparse=len(of_sparse.intersection(output)) > 1)


def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    """`numpy.tensordot`, with a result as in `einsum`."""
    x, y = as_operand(a, "a"), as_operand(b, "b")
    if not isinstance(axes, Sequence | np.ndarray):
        count = as_int(axes, "axes")
        axes = list(range(-count, 0)), list(range(count))
    if len(axes) != 2:
        raise ValueError(f"axes must be a count, or the axes of a and those of b, got {axes}")
    ours, theirs = as_axes(axes[0], x.ndim, "axes[0]"), as_axes(axes[1], y.ndim, "axes[1]")
    if [x.shape[i] for i in ours] != [y.shape[i] for i in theirs]:
        raise ValueError(
            f"axes {ours} of shape {x.shape} must match axes {theirs} of shape {y.shape}"
        )
    left, paired = range(x.ndim), dict(zip(theirs, ours, strict=True))
    right = [paired.get(axis, x.ndim + axis) for axis in range(y.ndim)]
    return _sum_of_products([x, y], [left, right], [i for i in (*left, *right) if i not in ours])
