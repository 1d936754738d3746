"""A bag of parsed batches."""

from collections.abc import Mapping
from typing import Any

from .. import io
from ..io.files.paths import Paths, absolute, expand
from ._tasks import db, node, task


def read_batches(
    paths: Paths,
    features: Mapping[str, Any],
    batch_size: int = 4096,
    *,
    sequence_features: Mapping[str, Any] | None = None,
    on_error: str = "raise",
) -> Any:
    """Return a lazy Dask bag of what `jitsparse.io.read_batches` yields, a partition for each file.

    No batch spans two files. Every worker must find the files at the same absolute paths or URLs,
    and have memory for the batches of one.

    Examples
    --------
    >>> js.io.write_records("day1.tfrecord", js.io.encode_examples({"label": [0, 1, 1]}))
    3
    >>> bag = js.dask.read_batches("day*.tfrecord", js.io.infer_features("day1.tfrecord"), 2)
    >>> bag.compute(scheduler="threads")
    [{'label': array([0, 1])}, {'label': array([1])}]
    """
    if features is None:
        raise TypeError("features must be given, so that all files agree; see io.infer_features")
    files = list(map(absolute, expand(paths)))
    options: dict[str, Any] = {"sequence_features": sequence_features, "on_error": on_error}
    options |= {"features": features, "batch_size": batch_size}
    io.read_batches(files[0], **options)  # This checks the arguments now, and reads nothing.
    shared = node(options)
    return db.from_delayed([task(_read_file, path, shared) for path in files])


def _read_file(path: str, options: dict[str, Any]) -> list[Any]:
    return list(io.read_batches(path, **options))
