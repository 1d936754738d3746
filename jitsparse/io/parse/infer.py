"""Working out specs from what the records hold."""

import contextlib
import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._kernels.base.arrays import Array
from ..._kernels.records.maps import Entries, find_entries, find_steps
from ..._kernels.records.spans import MAX_RECORD
from ..._kernels.records.strings import cut
from ..._kernels.records.values import BYTES, FLOATS, INTEGERS, count_values
from ..._kernels.records.wire import FIRST, SECOND
from ..files.block import KIND_NAMES, WIRE_FAULTS, Block, Faults
from ..files.errors import RecordError, Skips
from ..files.paths import Paths, expand, is_url
from ..files.records import read_blocks
from .plan import records_holding
from .specs import FixedLenFeature, FixedLenSequenceFeature, Spec, VarLenFeature

MAX_KEYS = 10_000

_DTYPES = {BYTES: bytes, FLOATS: np.float32, INTEGERS: np.int64}
NEW_KEYS_AT_ONCE = 1024
_LISTS_HINT = (
    "to read feature lists, pass sequence_features=infer_features(paths, feature_lists=True)"
)


def infer_features(paths: Paths, *, feature_lists: bool = False) -> dict[str, Spec]:
    """Read every record of TFRecord files, and return specs that fit them all, sorted by name.

    A feature with the same number of values in every record is a `FixedLenFeature`, of shape
    ``()`` if that is one. Any other is a `VarLenFeature`. Strings are bytes, and so is a feature
    that never has a kind.

    Parameters
    ----------
    paths : path, URL, glob or list of them
    feature_lists : bool
        Describe the feature lists of SequenceExamples, for use as `sequence_features`, and not
        their context. Steps of one size make a `FixedLenSequenceFeature`.

    Raises
    ------
    RecordError
        If a record is bad, or a feature changes its type.

    Examples
    --------
    >>> js.io.write_records("a.tfrecord", js.io.encode_examples({"x": [0.5, 2], "y": [[1], []]}))
    2
    >>> js.io.infer_features("a.tfrecord")
    {'x': FixedLenFeature(shape=(), dtype=float32), 'y': VarLenFeature(dtype=int64)}
    """
    census = _Census(feature_lists, skip=False)
    census.read(expand(paths), int)
    return census.specs()


def features_to_read(
    files: Sequence[str], on_error: str, has_sequences: bool, advance: Callable[[int], Any]
) -> dict[str, Spec]:
    """Specs for a reader that was given none, and that will itself meet and report bad records.

    Unless there are sequences to read, they are empty only if the files are.
    """
    for path in files:
        if not (is_url(path) or os.path.isfile(path)):
            raise ValueError(f"{path} cannot be read twice, so features must be given")
    census = _Census(in_steps=False, skip=on_error == "skip")
    at_fault: dict[str, Spec] = {}
    try:
        census.read(files, advance)
    except RecordError as error:
        if not census.records:
            raise
        if error.feature is not None:  # If it is new, the reader would step over it and go on.
            at_fault[error.feature] = VarLenFeature(bytes)
    specs = at_fault | census.specs()
    if not specs and not has_sequences:
        infer_features(files)  # Raises if damage is why there is nothing to read.
        if census.records:
            hint = f"; {_LISTS_HINT}" if census.saw_feature_lists else ""
            raise ValueError(f"the records of {files[0]} have no features{hint}")
    if census.saw_feature_lists and not has_sequences:
        message = f"the records have feature lists, which are left out; {_LISTS_HINT}"
        warnings.warn(message, stacklevel=3)
    return dict(sorted(specs.items()))


class _Census:
    """For each key and kind: how many lists there were, and their least and greatest length."""

    def __init__(self, in_steps: bool, skip: bool) -> None:
        self._in_steps, self._skip = in_steps, skip
        self._keys: tuple[bytes, ...] = ()
        self._lists, self._least, self._most = np.zeros((3, 0, len(_DTYPES)), np.int64)
        self._steps, self._present = np.zeros((2, 0), np.int64)
        self.records, self.saw_feature_lists = 0, False

    def read(self, files: Sequence[str], advance: Callable[[int], Any]) -> None:
        skips = Skips("skip" if self._skip else "raise")
        with contextlib.closing(read_blocks(files, records_holding(0), skips, advance)) as blocks:
            for block in blocks:
                done = 0
                while done < len(block.starts):
                    done += self._add(
                        block.only(slice(done, None))._replace(first=block.first + done)
                    )

    def _add(self, block: Block) -> int:
        """Count the good ones among the first records, and return how many were looked at."""
        block, entries = self._learn_keys(block)
        faults = self._tally(block, entries)
        if faults.error:
            good = block.only(~faults.bad if self._skip else slice(faults.first))
            self._tally(*self._learn_keys(good))
            if not self._skip:
                raise faults.error
        return len(block.starts)

    def _learn_keys(self, block: Block) -> tuple[Block, Entries]:
        """The entries of all keys, for as many records as memory allows."""
        tag = SECOND if self._in_steps else FIRST
        while True:
            block = block.only(slice(records_holding(len(self._keys))))
            data, starts, stops = block[:3]
            entries = find_entries(data, starts, stops, tag, self._keys, NEW_KEYS_AT_ONCE)
            if not len(entries.strangers):
                return block, entries
            new = tuple(dict.fromkeys(cut(data, entries.strangers)))
            self._keys += new
            if len(self._keys) > MAX_KEYS:
                raise ValueError(
                    f"{block.path} brings the number of feature names past {MAX_KEYS:,}, "
                    "the limit for inferring them; name the features to read"
                )
            self._lists, self._least, self._most, self._steps, self._present = (
                np.concatenate([a, np.zeros((len(new), *a.shape[1:]), np.int64)])
                for a in (self._lists, self._least, self._most, self._steps, self._present)
            )

    def _tally(self, block: Block, entries: Entries) -> Faults:
        """Count the records of a block, unless there are faults."""
        faults, n = Faults(block), len(block.starts)
        faults.check_messages(entries.faults, "SequenceExample" if self._in_steps else "Example")
        spans, cells = entries.spans.ravel(), entries.spans.ravel().nonzero()[0]
        if self._in_steps:
            firsts, spans = find_steps(block.data, spans)
            cells = np.repeat(np.arange(len(firsts) - 1), np.diff(firsts))
        else:
            spans = spans[cells]
        kinds, counts = count_values(block.data, spans, FIRST if self._in_steps else SECOND)
        keys, records = np.divmod(cells, max(n, 1))
        self._check(keys, records, kinds, faults)
        if faults.error is None:
            self.records += n
            self._present += np.count_nonzero(entries.spans, axis=1)
            self._steps += np.bincount(keys, minlength=len(self._keys))
            typed = kinds > 0
            places, counts = keys[typed] * len(_DTYPES) + kinds[typed] - 1, counts[typed]
            self._least[self._lists == 0] = MAX_RECORD
            np.add.at(self._lists.reshape(-1), places, 1)
            np.minimum.at(self._least.reshape(-1), places, counts)
            np.maximum.at(self._most.reshape(-1), places, counts)
            if not (self._in_steps or self.saw_feature_lists):
                lists = find_entries(block.data, block.starts, block.stops, SECOND, (), 1)
                self.saw_feature_lists = len(lists.strangers) > 0
        return faults

    def _check(self, keys: Array, records: Array, kinds: Array, faults: Faults) -> None:
        """Report features that are malformed or, unless skipping, not of their key's first kind."""
        wrong = kinds < 0
        if not self._skip:
            typed = (kinds > 0).nonzero()[0]
            leaders = typed[np.diff(keys[typed], prepend=-1) > 0]
            first = np.zeros(len(self._keys), np.int8)
            first[keys[leaders]] = kinds[leaders]
            first = np.where(self._lists.any(axis=1), self._lists.argmax(axis=1) + 1, first)
            wrong |= (kinds > 0) & (kinds != first[keys])
        if len(lists := wrong.nonzero()[0]):
            faults.bad[records[lists]] = True
            i = lists[records[lists].argmin()]
            reason = WIRE_FAULTS.get(kinds[i]) or (
                f"holds {KIND_NAMES[kinds[i]]} values, but {KIND_NAMES[first[keys[i]]]} before"
            )
            faults.report(records[i], reason, key_name(self._keys[keys[i]]))

    def specs(self) -> dict[str, Spec]:
        seen = self._present.nonzero()[0]
        return dict(sorted((key_name(self._keys[k]), self._spec(k)) for k in seen.tolist()))

    def _spec(self, k: int) -> Spec:
        # When skipping, the commonest kind wins, and the records with another will be left out.
        kind = self._lists[k].argmax()
        dtype, size = _DTYPES[kind + 1], int(self._most[k, kind])
        everywhere = self._present[k] == self.records
        if size == 0 or size != self._least[k, kind] or self._lists[k].sum() != self._steps[k]:
            return VarLenFeature(dtype)
        shape = () if size == 1 else (size,)
        if self._in_steps:
            return FixedLenSequenceFeature(shape, dtype, allow_missing=not everywhere)
        return FixedLenFeature(shape, dtype) if everywhere else VarLenFeature(dtype)


def key_name(key: bytes) -> str:
    return key.decode("utf-8", "surrogateescape")
