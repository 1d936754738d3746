"""Every workload, by its title in the docs. The tests run the same table at a small scale."""

from functools import partial

from .entries import Coalesce, Reorder, ToCsr, ToDense
from .ranking import PrecisionRecall
from .records import ParseExample, ReadBatches, clicks, text, wide
from .segments import Segments

_MATRIX, _CUBE, _DENSE = (200_000, 100_000), (2000, 3000, 4000), (10_000, 5000)
_scalars = partial(Segments, rows=20_000_000, size=100_000)
_rows = partial(Segments, op="sum", rows=1_000_000, size=50_000, width=(64,))
_clicks = {"content": clicks, "records": 100_000}
_wide, _text = {"content": wide, "records": 20_000}, {"content": text, "records": 20_000}

WORKLOADS = {
    "reorder, 5M entries, 200k x 100k": partial(Reorder, shape=_MATRIX),
    "reorder, 5M entries, 2000 x 3000 x 4000": partial(Reorder, shape=_CUBE),
    "coalesce, 5M entries, 200k x 100k": partial(Coalesce, shape=_MATRIX),
    "COO to CSR, 5M entries, 200k x 100k": partial(ToCsr, shape=_MATRIX),
    "to_dense, 5M sorted, 10k x 5k": partial(ToDense, shape=_DENSE, presorted=True),
    "to_dense, 5M shuffled, 10k x 5k": partial(ToDense, shape=_DENSE),
    "segment sum, 20M sorted, 100k segments": partial(_scalars, op="sum", presorted=True),
    "segment max, 20M sorted, 100k segments": partial(_scalars, op="max", presorted=True),
    "segment sum, 20M shuffled, 100k segments": partial(_scalars, op="sum"),
    "segment max, 20M shuffled, 100k segments": partial(_scalars, op="max"),
    "segment sum, 1M x 64 sorted, 50k segments": partial(_rows, presorted=True),
    "segment sum, 1M x 64 shuffled, 50k segments": _rows,
    "precision and recall at 10, 10k x 20k scores": partial(PrecisionRecall, k=10),
    "precision and recall at 100, 10k x 20k scores": partial(PrecisionRecall, k=100),
    "parse_example, 100k records of 350 bytes": partial(ParseExample, **_clicks),
    "parse_example, 5 of 200 features, 20k records": partial(ParseExample, **_wide),
    "parse_example, text, 20k records": partial(ParseExample, **_text),
    "read_batches, 100k records of 350 bytes": partial(ReadBatches, **_clicks),
    "read_batches, 5 of 200 features, 20k records": partial(ReadBatches, **_wide),
    "read_batches, text, 20k records": partial(ReadBatches, **_text),
}
