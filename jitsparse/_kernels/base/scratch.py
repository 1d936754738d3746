"""Working arrays that are too large to make anew for each task."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Scratch(Generic[Item]):
    """Makes one item for each task that runs at the same time, and hands it on to later ones."""

    def __init__(self, make: Callable[[], Item]) -> None:
        self._make, self._free = make, deque[Item]()

    @contextlib.contextmanager
    def borrow(self) -> Iterator[Item]:
        """A task must leave the item as it found it. If the task fails, the item is dropped."""
        try:
            item = self._free.pop()
        except IndexError:
            item = self._make()
        yield item
        self._free.append(item)
