"""TFRecord files as a PyTorch data set."""

from collections.abc import Iterator, Mapping
from typing import Any

from ._api.to_torch import to_torch
from ._formats.extras import require
from ._formats.inputs import as_int
from .io._batches import Batching, batches_of
from .io._errors import Skips
from .io._paths import Paths, absolute, expand
from .io._plan import example_plan
from .io._shards import Part, share
from .io._shuffle import as_buffer_size

__all__ = ["RecordDataset"]

_torch: Any = require("torch", "torch")


class RecordDataset(_torch.utils.data.IterableDataset):  # type: ignore[misc]
    """Batches of Examples as tensors, shared out over ``DataLoader`` workers and distributed ranks.

    In an epoch, each record reaches exactly one worker of one rank. The batches are those of
    `io.read_batches` after `to_torch`, so give the ``DataLoader`` ``batch_size=None``. Each
    worker's last batch may be short, and ranks may get unequal numbers of batches.

    Parameters
    ----------
    paths : path, URL, glob or list of them
        Every rank must find the same files.
    features : dict
        As for `io.parse_example`.
    batch_size : int
    shuffle : int
        The records in each worker's shuffle buffer; 0 keeps the order of the files.
    seed : int
        With the epoch, it fixes the order for given numbers of ranks and workers.

    Examples
    --------
    >>> import torch
    >>> js.io.write_records("clicks.tfrecord", js.io.encode_examples({"label": [0, 1, 1]}))
    3
    >>> features = {"label": js.io.FixedLenFeature((), np.int64)}
    >>> data = js.torch.RecordDataset("clicks.tfrecord", features, 2)
    >>> list(torch.utils.data.DataLoader(data, batch_size=None))
    [{'label': tensor([0, 1])}, {'label': tensor([1])}]
    """

    def __init__(
        self,
        paths: Paths,
        features: Mapping[str, Any],
        batch_size: int,
        *,
        shuffle: int = 0,
        seed: int = 0,
    ) -> None:
        self._files = list(map(absolute, expand(paths)))
        self._features = example_plan(features).features.specs
        self._batch_size = as_int(batch_size, "batch_size", 1)
        self._shuffle, self._seed = as_buffer_size(shuffle), as_int(seed, "seed")
        # Persistent workers keep their copy of the data set, and see only shared memory change.
        self._epoch = _torch.zeros((), dtype=_torch.int64, device="cpu").share_memory_()
        self._rank = 0, 1

    def set_epoch(self, epoch: int) -> None:
        """Choose the order of the next pass. Call it before each epoch, or all have one order."""
        self._epoch.fill_(as_int(epoch, "epoch"))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        rank, info = self._find_rank(), _torch.utils.data.get_worker_info()
        worker = (info.id, info.num_workers) if info else (0, 1)
        # Ranks first, so that a rank's records do not depend on its number of workers.
        parts = share(share(list(map(Part, self._files)), *rank), *worker)
        seed = self._seed, int(self._epoch), rank[0], worker[0]
        batching = Batching(self._batch_size, self._shuffle, seed)
        plan = example_plan(self._features)
        return map(to_torch, batches_of(parts, plan, batching, Skips("raise")))

    def _find_rank(self) -> tuple[int, int]:
        """This process's rank and the number of ranks, or else those of the one that pickled us."""
        distributed = _torch.distributed
        if distributed.is_available() and distributed.is_initialized():
            return distributed.get_rank(), distributed.get_world_size()
        return self._rank if _torch.utils.data.get_worker_info() else (0, 1)

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker is in no process group, and cannot ask.
        return vars(self) | {"_rank": self._find_rank()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._epoch.share_memory_()
