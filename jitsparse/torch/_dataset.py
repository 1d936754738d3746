"""The data set, which finds out its rank, its worker and its epoch, and reads their records."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .._formats.extras import import_extra
from .._formats.inputs import as_int
from .._ops.tensors.to_torch import to_torch
from .._pickles import upgraded
from ..io._batches import Batching, batches_of
from ..io.files.errors import Skips
from ..io.files.paths import Paths, absolute, expand
from ..io.files.shards import share
from ..io.files.shuffle import as_buffer_size
from ..io.parse.missing_keys import MissingKeys
from ..io.parse.plan import example_plan
from ._epochs import Epochs
from ._steps import count_records, count_steps, rank_share, worker_share

_torch: Any = import_extra("torch", "torch")


class RecordDataset(_torch.utils.data.IterableDataset):  # type: ignore[misc]
    """Batches of Examples as tensors, shared out over ``DataLoader`` workers and distributed ranks.

    Each pass is an epoch, in which each record reaches exactly one worker. The batches are those
    of `io.read_batches` after `to_torch`, so give the ``DataLoader`` ``batch_size=None``. Each
    worker's last batch may be short.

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
        With the epoch, it fixes the order for given numbers of ranks and workers. Ranks may
        have different seeds.
    split_ranks : bool, optional
        If true, the ranks of ``torch.distributed`` share the records, and all get the same number
        of batches. For that the records are counted now, and all ranks need one `batch_size`.
        If false, each rank reads all records. Under several ranks it must be given.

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
        split_ranks: bool | None = None,
    ) -> None:
        self._files = list(map(absolute, expand(paths)))
        self._features = example_plan(features).features.specs
        self._batch_size = as_int(batch_size, "batch_size", 1)
        self._shuffle, self._seed = as_buffer_size(shuffle), as_int(seed, "seed")
        if not isinstance(split_ranks, bool | np.bool_ | None):
            raise TypeError(f"split_ranks must be True, False or None, got {split_ranks!r:.80}")
        self._split_ranks, self._rank = split_ranks, (0, 1)
        self._sharing_rank()
        # Here, and not in every worker of every epoch.
        self._counts = list(map(count_records, self._files)) if split_ranks else []
        self._epochs = Epochs()

    def set_epoch(self, epoch: int) -> None:
        """Give the passes that start from now on the order of `epoch`, until the next call.

        If this is never called, the passes are epochs 0, 1, 2 and so on, and each rank shuffles
        one share of the records. If all ranks call it, each epoch also has new shares.
        """
        self._epochs.fix(as_int(epoch, "epoch"))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        # First of all: for persistent workers, the loop that may call `set_epoch` is not waiting.
        epoch, is_fixed = self._epochs.start_pass()
        rank, info = self._sharing_rank(), _torch.utils.data.get_worker_info()
        worker = (info.id, info.num_workers) if info else (0, 1)
        seed = (self._seed, epoch) if self._shuffle else None
        batching = Batching(
            self._batch_size, self._shuffle, (self._seed, epoch, rank[0], worker[0])
        )
        if self._split_ranks:
            # Ranks may differ in their seeds and in how many passes they have made, so only an
            # epoch that the program sets has a say in which rank gets what.
            deal = (epoch if is_fixed else 0,) if self._shuffle else None
            own = rank_share(self._files, self._counts, rank, deal)
            steps = count_steps(sum(self._counts), batching.size, rank[1])
            parts, sizes = worker_share(own, steps, batching.size, worker, seed)
            batching = batching._replace(first_sizes=sizes)
        else:
            parts = share(self._files, worker[0], worker[1], seed)
        plan = example_plan(self._features)
        missing = MissingKeys(plan.features, None)
        return map(to_torch, batches_of(parts, plan, batching, Skips("raise"), missing))

    def _sharing_rank(self) -> tuple[int, int]:
        """This rank's place among those that share the records, and their number."""
        rank, ranks = self._find_rank()
        if ranks > 1 and self._split_ranks is None:
            raise ValueError(
                f"torch.distributed has {ranks} ranks, so say who reads what: give RecordDataset "
                "split_ranks=True for the ranks to share the records, as in training, or "
                "split_ranks=False for this rank to read them all, as when one rank validates"
            )
        return (rank, ranks) if self._split_ranks else (0, 1)

    def _find_rank(self) -> tuple[int, int]:
        """This process's rank and the number of ranks, or else those of the one that pickled us."""
        distributed = _torch.distributed
        if distributed.is_available() and distributed.is_initialized():
            return distributed.get_rank(), distributed.get_world_size()
        return self._rank if _torch.utils.data.get_worker_info() else (0, 1)

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker is in no process group, and cannot ask.
        return vars(self) | {"_rank": self._find_rank(), "_epochs": self._epochs.arguments()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgraded("RecordDataset", state)
        self.__dict__.update(state, _epochs=Epochs(*state["_epochs"]))
