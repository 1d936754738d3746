"""Progress bars, in a terminal and in Jupyter."""

import contextlib
import importlib
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def progress_bar(
    shown: bool, title: str, total: int, **style: Any
) -> Iterator[Callable[[int], Any]]:
    """Yield a function that advances the bar, from any thread."""
    if not shown:
        yield lambda steps: None
        return
    tqdm = importlib.import_module("tqdm.auto").tqdm  # Late, since in Jupyter it loads widgets.
    with tqdm(total=total, desc=title, **style) as bar:

        def advance(steps: int) -> None:
            with bar.get_lock():
                bar.update(steps)

        yield advance
