"""Every workload, by its title in the docs. The tests run the same table at a small scale."""

from functools import partial
from importlib.util import find_spec

from . import accelerated, retrieval, sparse_algebra
from .algebra import Add, Embedding, Matmul, Reduce, Softmax
from .csr import (
    AddCsr,
    MeshToCsr,
    SortIndices,
    Stack,
    Sums,
    TimesDense,
    TimesVector,
    ToCsc,
    TopOfRows,
)
from .einsum import Mttkrp
from .entries import Coalesce, Reorder, ToCsr, ToDense
from .matrices import counts, tall
from .ranking import Recommender, ScoreMatrix, SearchRun, TrainedRecommender
from .records import ParseExample, ParseToArrow, ReadBatches, ShuffledBatches, clicks, text, wide
from .segments import Segments
from .structure import Concat, FillEmptyRows, Transpose
from .training import ProductGradient, SegmentGradient

_MATRIX, _CUBE, _DENSE = (200_000, 100_000), (2000, 3000, 4000), (10_000, 5000)
_scalars = partial(Segments, rows=20_000_000, size=100_000)
_rows = partial(Segments, op="sum", rows=1_000_000, size=50_000, width=(64,))
_clicks = {"content": clicks, "records": 100_000}
_wide, _text = {"content": wide, "records": 20_000}, {"content": text, "records": 20_000}


def _on_both(title, workload, **options):
    return {
        f"{title}, {m.__name__}": partial(workload, matrix=m, **options) for m in (tall, counts)
    }


def _products(title, **options):
    return {
        name: workload
        for width in (10, 64)
        for name, workload in _on_both(
            f"{title}, {width} columns", TimesDense, width=(width,), **options
        ).items()
    }


CSR = {
    **_on_both("`A @ x`", TimesVector),
    **_on_both("`A.T @ y`", TimesVector, transposed=True),
    **_products("`A @ X`"),
    **_products("`A.T @ Y`", transposed=True),
    **_on_both("CSR to CSC", ToCsc),
    **_on_both("sort the indices", SortIndices),
    **_on_both("row sums", Sums, axis=1),
    **_on_both("column sums", Sums, axis=0),
    "`A + B`, tall": partial(AddCsr, matrix=tall),
    **_on_both("stack rows", Stack, axis=0),
    **_on_both("stack columns", Stack, axis=1),
    "COO to CSR, a mesh of 700 x 700 quadrilaterals, float64": MeshToCsr,
    "top 20 of each unsorted row of Amazon-book's `A.T @ A`": TopOfRows,
}
ALGEBRA = {
    "Amazon-book's `A.T @ A`, from two CSR matrices": sparse_algebra.Gram,
    "the Laplacian squared": sparse_algebra.Square,
    "top 20 of Amazon-book's `A.T @ A`, fused": sparse_algebra.Neighbours,
    "`L @ L` masked by `L`, 2M edges": sparse_algebra.Triangles,
    "item neighbours on Amazon-book, the whole job": sparse_algebra.ItemKnn,
    "`multiply(A, B)`, tall": partial(sparse_algebra.Multiply, matrix=tall),
    **_on_both("column variance", sparse_algebra.ColumnVariance),
    **_on_both("column maximum", sparse_algebra.ColumnMaximum),
    **_on_both("`normalize`", sparse_algebra.Normalize),
    "the rows of counts summed into 50 groups": sparse_algebra.GroupSums,
    "`einsum`: MTTKRP of WN18RR at rank 32": Mttkrp,
    "`Pattern.assemble` on the mesh": sparse_algebra.Assemble,
}
ACCELERATED = {
    name: workload
    for title, call in accelerated.CALLS.items()
    for name, workload in _on_both(title, accelerated.Unchanged, make_call=call).items()
}
_search = partial(retrieval.Search, depth=64, k=10)
RETRIEVAL = {
    **{
        f"top {k} of `Factors`, 1000 x 50,000 x {depth}": partial(_search, depth=depth, k=k)
        for depth in (64, 384, 1024)
        for k in (10, 100, 1000)
    },
    "top 10 at depth 64, one item scaled by 10^6": partial(_search, change=retrieval.one_huge),
    "top 10 at depth 64, all items equal": partial(_search, change=retrieval.all_equal),
    "filtered `ranks`, 3000 x 40,559 x 200": retrieval.FilteredRanks,
    "a million results in dicts, to a report": retrieval.RunInDicts,
}
COO = {
    "reorder, COO with 5M entries, 200k x 100k": partial(Reorder, shape=_MATRIX),
    "reorder, COO with 5M entries, 2000 x 3000 x 4000": partial(Reorder, shape=_CUBE),
    "coalesce, COO with 5M entries, 200k x 100k": partial(Coalesce, shape=_MATRIX),
    "COO to CSR, 5M entries, 200k x 100k": partial(ToCsr, shape=_MATRIX),
    "to_dense, COO with 5M sorted, 10k x 5k": partial(ToDense, shape=_DENSE, presorted=True),
    "to_dense, COO with 5M shuffled, 10k x 5k": partial(ToDense, shape=_DENSE),
    "segment sum, 20M sorted, 100k segments": partial(_scalars, op="sum", presorted=True),
    "segment max, 20M sorted, 100k segments": partial(_scalars, op="max", presorted=True),
    "segment sum, 20M shuffled, 100k segments": partial(_scalars, op="sum"),
    "segment max, 20M shuffled, 100k segments": partial(_scalars, op="max"),
    "segment sum, 1M x 64 sorted, 50k segments": partial(_rows, presorted=True),
    "segment sum, 1M x 64 shuffled, 50k segments": _rows,
    "precision and recall at 10, 10k x 20k scores": partial(ScoreMatrix, k=10),
    "precision and recall at 100, 10k x 20k scores": partial(ScoreMatrix, k=100),
    "evaluate at 10, random `Factors`, 10,240 x 51,200 x 64": Recommender,
    "the same on trained factors, with exclusions": TrainedRecommender,
    "evaluate a search run, 2000 topics x 1000 documents": SearchRun,
    "embedding lookup, 100k x 30 ids, table 200k x 64": Embedding,
    "matmul, COO with 3M sorted entries, 100k x 200k by 200k x 64": partial(Matmul, width=(64,)),
    "matmul, COO with 3M sorted entries, 100k x 200k by a vector": Matmul,
    "transpose, COO with 1M entries, 200k x 100k": Transpose,
    "concat of rows, COO with 2 x 500k entries": partial(Concat, axis=0),
    "concat of columns, COO with 2 x 500k entries": partial(Concat, axis=1),
    "add, COO with 2 x 500k entries": Add,
    "reduce to row sums, COO with 1M entries": partial(Reduce, axis=1),
    "reduce to column sums, COO with 1M entries": partial(Reduce, axis=0),
    "softmax, COO with 1M entries": Softmax,
    "fill_empty_rows, COO with 1M entries": FillEmptyRows,
    "parse_example, 100k records of 350 bytes": partial(ParseExample, **_clicks),
    "parse_example, 5 of 200 features, 20k records": partial(ParseExample, **_wide),
    "parse_example, text, 20k records": partial(ParseExample, **_text),
    "read_batches, 100k records of 350 bytes": partial(ReadBatches, **_clicks),
    "read_batches, 5 of 200 features, 20k records": partial(ReadBatches, **_wide),
    "read_batches, text, 20k records": partial(ReadBatches, **_text),
    "read_batches, 100k records of 350 bytes, shuffle 10k": partial(ShuffledBatches, **_clicks),
    "parse_example and to_arrow, text, 20k records": partial(ParseToArrow, **_text),
}
TRAINING = {
    "forward and backward of `matmul`, Amazon-book by 64 columns": ProductGradient,
    "forward and backward of `segment_sum`, 64 wide, by Amazon-book's users": SegmentGradient,
}
WORKLOADS = ACCELERATED | CSR | ALGEBRA | RETRIEVAL | COO
WORKLOADS |= TRAINING if find_spec("torch") else {}

JOBS = {
    "Sort": "reorder, COO with 5M entries, 200k x 100k",
    "COO to CSR": "COO to CSR, 5M entries, 200k x 100k",
    "To dense, sorted": "to_dense, COO with 5M sorted, 10k x 5k",
    "To dense, shuffled": "to_dense, COO with 5M shuffled, 10k x 5k",
    "Segment sum, sorted": "segment sum, 20M sorted, 100k segments",
    "Segment sum, shuffled": "segment sum, 20M shuffled, 100k segments",
    "Segment sum of rows, sorted": "segment sum, 1M x 64 sorted, 50k segments",
    "Segment sum of rows, shuffled": "segment sum, 1M x 64 shuffled, 50k segments",
    "Precision and recall at 10": "precision and recall at 10, 10k x 20k scores",
    "Precision and recall at 100": "precision and recall at 100, 10k x 20k scores",
    "Evaluate random factors": "evaluate at 10, random `Factors`, 10,240 x 51,200 x 64",
    "Evaluate trained factors": "the same on trained factors, with exclusions",
    "Embedding lookup": "embedding lookup, 100k x 30 ids, table 200k x 64",
    "Sparse times dense matrix": "matmul, COO with 3M sorted entries, 100k x 200k by 200k x 64",
    "TFRecord file to batches": "read_batches, 100k records of 350 bytes",
}
"""The main workloads by short names: those in `conditions`."""

HEADLINES = {
    "CSR times a vector": "`A @ x`, tall",
    "CSR times 10 dense columns": "`A @ X`, 10 columns, tall",
    "CSR times 64 dense columns": "`A @ X`, 64 columns, tall",
    "CSR transposed, times 64 columns": "`A.T @ Y`, 64 columns, tall",
    "CSR times CSR": "Amazon-book's `A.T @ A`, from two CSR matrices",
    "CSR to CSC": "CSR to CSC, tall",
    "Item neighbours, the whole job": "item neighbours on Amazon-book, the whole job",
    "Top 100 of factors of depth 384": "top 100 of `Factors`, 1000 x 50,000 x 384",
    **{
        job: JOBS[job]
        for job in (
            "Precision and recall at 10",
            "COO to CSR",
            "Segment sum, shuffled",
            "Embedding lookup",
        )
    },
    "TFRecord batches of small records": JOBS["TFRecord file to batches"],
    "TFRecord batches of text": "read_batches, text, 20k records",
}
"""One of each kind, wins and losses: those in the chart."""
