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


def _dcg(gains):
    return sum(gain / np.log2(rank + 2) for rank, gain in enumerate(gains))


def row_metrics(ranked, grades, k, map_over="best"):
    """Every metric that one row has by itself. At least one of its grades is above 0."""
    gains = [max(grades[item], 0) for item in ranked[:k]]
    ranks = [rank for rank, gain in enumerate(gains, 1) if gain > 0]
    hits, relevant = len(ranks), sum(grade > 0 for grade in grades)
    precision, recall = hits / k, hits / relevant
    divisor = {"best": min(k, relevant), "relevant": relevant, "hits": max(hits, 1)}[map_over]
    return {
        "precision": precision,
        "recall": recall,
        "f1": 2 * precision * recall / (precision + recall) if hits else 0,
        "map": sum(n / rank for n, rank in enumerate(ranks, 1)) / divisor,
        "ndcg": _dcg(gains) / _dcg(sorted(np.maximum(grades, 0), reverse=True)[:k]),
        "mrr": 1 / ranks[0] if hits else 0,
        "hit_rate": hits > 0,
    }


def report(rankings, grades, k, weights, propensity, map_over="best"):
    """Every metric at `k`, under the default convention. Some row has a grade above 0."""
    rows = [r for r in range(len(grades)) if (grades[r] > 0).any()]
    each = [row_metrics(rankings[r], grades[r], k, map_over) for r in rows]
    values = {name: np.average([m[name] for m in each], weights=weights[rows]) for name in each[0]}
    values["coverage"] = len({item for r in rows for item in rankings[r][:k]}) / grades.shape[1]
    plain, discounted = np.zeros(2), np.zeros(2)
    for r in rows:
        worth = propensity * (grades[r] > 0)
        ours_and_best = worth[list(rankings[r][:k])], np.sort(worth)[::-1][:k]
        ideal = _dcg([1] * min(k, (grades[r] > 0).sum()))
        plain += [weights[r] * sum(gains) for gains in ours_and_best]
        discounted += [weights[r] * _dcg(gains) / ideal for gains in ours_and_best]
    values |= {"psp": plain[0] / plain[1], "psndcg": discounted[0] / discounted[1]}
    return {f"{name}@{k}": value for name, value in values.items()}
