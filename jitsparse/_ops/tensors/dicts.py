"""Dicts of dicts, as pytrec_eval and BEIR hold judgements and runs, as tensors."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._formats.extras import import_extra
from ..._formats.inputs import as_numbers
from ..._kernels.base.arrays import Array, index_dtype
from ..._kernels.base.coo import Coo
from .categories import mixed_ids, number_names


def from_dicts(dicts: Any) -> tuple[Any, list[Any]]:
    """Turn ``{query: {document: value}}``, or a list of such dicts, into tensors of one shape.

    It returns what `from_frames` does: the tensors, and the sorted queries and documents.

    Examples
    --------
    >>> qrels, run = {"q": {"b": 1}}, {"q": {"b": 0.2, "a": 0.7}}
    >>> (labels, scores), (queries, documents) = js.from_dicts([qrels, run])
    >>> scores.to_dense().tolist(), list(documents)
    ([[0.7, 0.2]], ['a', 'b'])
    """
    pd = import_extra("pandas", "pandas")
    given = list(dicts) if isinstance(dicts, list | tuple) else [dicts]
    if not given or not all(isinstance(outer, Mapping) for outer in given):
        raise TypeError("dicts must be {query: {document: value}}, or a list of such dicts")
    documents: list[Any] = []
    for i, outer in enumerate(given):
        for query, inner in outer.items():
            if not isinstance(inner, dict | Mapping):
                raise TypeError(
                    f"dicts[{i}][{query!r}] must be {{document: value}}, got {type(inner).__name__}"
                )
            documents.extend(inner)
    rows, query_ids = _numbered(pd, list(itertools.chain(*given)), "query")
    columns, document_ids = _numbered(pd, documents, "document")
    tensors, shape = [], (len(query_ids), len(document_ids))
    for i, outer in enumerate(given):
        own = np.repeat(rows[: len(outer)], list(map(len, outer.values())))
        tensors.append(Coo((own, columns[: len(own)]), _values(outer, i), shape))
        rows, columns = rows[len(outer) :], columns[len(own) :]
    return tensors if isinstance(dicts, list | tuple) else tensors[0], [query_ids, document_ids]


def _numbered(pd: Any, ids: list[Any], name: str) -> tuple[Array, Any]:
    if found := number_names(ids):
        return found[0], pd.Index(np.fromiter(ids, object, len(ids))[found[1]], object, name=name)
    try:
        distinct = sorted(set(ids))
    except TypeError as error:
        raise mixed_ids(ids, name) from error
    categories = pd.Index(distinct, name=name, tupleize_cols=False)
    if categories.hasnans:
        raise ValueError(f"the id of a {name} is missing: it is {categories[categories.isna()][0]}")
    places = {id_: place for place, id_ in enumerate(distinct)}
    return np.fromiter(map(places.__getitem__, ids), index_dtype(len(places))), categories


def _values(outer: Mapping[Any, Any], i: int) -> Array:
    values = list(itertools.chain.from_iterable(inner.values() for inner in outer.values()))
    if (array := as_numbers(values, f"the values of dicts[{i}]", "biuf")).ndim != 1:
        raise TypeError(f"dicts[{i}] must have one number for each document")
    return array
