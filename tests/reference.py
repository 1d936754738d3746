"""Slow and plain versions of the operations, which share no code with the package."""

import numpy as np


def entries(x):
    """A tensor's (index, value) pairs, in its own order."""
    return list(zip(map(tuple, x.indices.tolist()), x.values.tolist(), strict=True))


def reorder(pairs):
    return sorted(pairs, key=lambda pair: pair[0])


MERGE = {
    "sum": sum,
    "max": max,
    "min": min,
    "mean": lambda values: sum(values) / len(values),
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
}


def coalesce(pairs, rule="sum"):
    groups = {}
    for index, value in reorder(pairs):
        groups.setdefault(index, []).append(value)
    return [(index, MERGE[rule](values)) for index, values in groups.items()]


def to_dense(pairs, shape, default=0, rule="sum"):
    dense = np.full(shape, default, object)
    for index, value in coalesce(pairs, rule):
        dense[index] = value
    return dense


def _position(find):
    return lambda rows, at: at[find(rows, axis=0)]


# Each takes a segment's rows and their positions; beside it stands what an empty segment holds.
SEGMENT_OPS = {
    "sum": (lambda rows, at: rows.sum(axis=0), 0),
    "mean": (lambda rows, at: rows.mean(axis=0), 0),
    "max": (lambda rows, at: rows.max(axis=0), 0),
    "min": (lambda rows, at: rows.min(axis=0), 0),
    "prod": (lambda rows, at: rows.prod(axis=0), 1),
    "sqrt_n": (lambda rows, at: rows.mean(axis=0) * len(rows) ** 0.5, 0),
    "count": (lambda rows, at: np.full(rows.shape[1:], len(rows)), 0),
    "var": (lambda rows, at: rows.var(axis=0), 0),
    "std": (lambda rows, at: rows.std(axis=0), 0),
    "argmax": (_position(np.argmax), -1),
    "argmin": (_position(np.argmin), -1),
    "first": (lambda rows, at: rows[0], 0),
    "last": (lambda rows, at: rows[-1], 0),
    "any": (lambda rows, at: rows.any(axis=0), False),
    "all": (lambda rows, at: rows.all(axis=0), True),
    "logsumexp": (
        lambda rows, at: np.logaddexp.reduce(rows, axis=0, dtype=(rows / 1).dtype),
        -np.inf,
    ),
}


def segment_reduce(data, ids, size, op):
    reduce, empty = SEGMENT_OPS[op]
    with np.errstate(all="ignore"):
        dtype = np.asarray(reduce(np.ones((1, 1), data.dtype), np.zeros(1, np.int64))).dtype
        out = np.full((size, *data.shape[1:]), empty, dtype)
        for segment in np.unique(ids[ids >= 0]):
            at = np.flatnonzero(ids == segment)
            out[segment] = reduce(data[at], at)
    return out


def ranking(scores, excluded=()):
    """Item ids, best first."""
    items = [item for item in range(len(scores)) if item not in excluded]
    return sorted(items, key=lambda item: -scores[item])
