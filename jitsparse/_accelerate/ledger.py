"""This process's running count of the calls that were served or left, and of their seconds."""

import threading
from collections import defaultdict
from collections.abc import Callable
from time import perf_counter

SERVED = ""
Outcomes = defaultdict[str, list[float]]
"""Of one method: by the reason that calls were left, or by `SERVED`, their number and seconds."""

outcomes = defaultdict[str, Outcomes](lambda: defaultdict(lambda: [0, 0.0]))
not_replaced: dict[str, str] = {}
"""The names in the table that are not replaced just now, and why."""
listeners: list[Callable[[str, str, float], None]] = []
"""Told of each call's name, outcome and seconds."""


class _Thread(threading.local):
    def __init__(self) -> None:
        self.counted = [0.0]


this_thread = _Thread()
"""A call starts at ``perf_counter() - this_thread.counted[0]``. That clock leaves out the seconds
already counted, so those of a call within a call count once."""


def count(name: str, outcome: str, counted: list[float], start: float) -> None:
    seconds = perf_counter() - counted[0] - start
    counted[0] += seconds
    totals = outcomes[name][outcome]
    totals[0] += 1
    totals[1] += seconds
    if listeners:
        for listener in listeners:
            listener(name, outcome, seconds)
