"""Noticing a key that no record holds. It gives empty rows or defaults, and may be misspelt."""

import difflib
import warnings

import numpy as np

from ..._kernels.records.maps import find_entries
from ..._kernels.records.strings import cut
from ..._kernels.records.wire import FIRST, SECOND
from ..files.block import Block
from .infer import MAX_KEYS, NEW_KEYS_AT_ONCE, key_name
from .plan import MapPlan, records_holding

_KEYS_NAMED = 10


class MissingKeys:
    """Looks in each block until it has seen every key that is read. Threads may share it."""

    def __init__(self, features: MapPlan | None, sequences: MapPlan | None) -> None:
        maps = (features, FIRST, "feature"), (sequences, SECOND, "feature list")
        self._searches = [_Search(plan.keys, tag, kind) for plan, tag, kind in maps if plan]
        self._has_records = False

    def look_in(self, block: Block) -> None:
        self._has_records = True
        for search in self._searches:
            search.look_in(block)

    def warn(self) -> None:
        for search in self._searches:
            if self._has_records and (message := search.complaint()):
                # Two levels up is the generator, and above it the loop that drives it.
                warnings.warn(message, stacklevel=3)


class _Search:
    """For the keys of one map. While any is missing, it learns the other keys of the records."""

    def __init__(self, keys: tuple[bytes, ...], tag: int, kind: str) -> None:
        self._keys, self._tag, self._kind = keys, tag, kind
        self._missing = set(keys)
        self._others: set[bytes] = set()

    def look_in(self, block: Block) -> None:
        done = 0
        while self._missing and done < len(block.starts):
            keys = *self._keys, *self._others.copy()
            room = NEW_KEYS_AT_ONCE if len(keys) < MAX_KEYS else 0
            # As a rule the first record holds every key, and then no other is looked at.
            size = records_holding(len(keys)) if done else 1
            data, starts, stops = block.only(slice(done, done + size))[:3]
            entries = find_entries(data, starts, stops, self._tag, keys, room)
            found = np.flatnonzero(entries.spans[: len(self._keys)].any(axis=1))
            self._missing.difference_update([self._keys[k] for k in found])
            if len(entries.strangers):
                self._others.update(cut(data, entries.strangers))
            if not room or len(entries.strangers) < room:  # Or else these records may hold more.
                done += size

    def complaint(self) -> str | None:
        if not self._missing:
            return None
        missing = sorted(map(key_name, self._missing))
        held = list(map(key_name, self._others | (set(self._keys) - self._missing)))

        def with_hint(key: str) -> str:
            nearest = difflib.get_close_matches(key, held, n=1, cutoff=0)
            hint = f"the nearest key is {nearest[0]!r}" if nearest else f"they hold no {self._kind}"
            return f"{key!r}; {hint}"

        named = ". Nor ".join(map(with_hint, missing[:_KEYS_NAMED]))
        more = f". Nor {len(missing) - _KEYS_NAMED} more" if len(missing) > _KEYS_NAMED else ""
        return f"no record that was read holds the {self._kind} {named}{more}"
