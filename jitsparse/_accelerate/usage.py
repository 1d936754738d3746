"""Counting the calls that were served, and those that were left to SciPy."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Self

SERVED = ""
outcomes = defaultdict[str, defaultdict[str, int]](lambda: defaultdict(int))
"""For each method's name, all calls so far by the reason that they were left, or by `SERVED`."""


def _snapshot() -> Counter[tuple[str, str]]:
    return Counter(
        {(name, why): n for name, own in outcomes.copy().items() for why, n in own.copy().items()}
    )


class Usage:
    """What `accelerate` returns: its switch, and a count of the calls made while it was on.

    Printing it also shows the calls that were left to SciPy, and why.
    """

    def __init__(self, switch_off: Callable[["Usage"], None], remark: str = "") -> None:
        self._switch_off, self._remark = switch_off, remark
        self._before = _snapshot()
        self._after: Counter[tuple[str, str]] | None = None

    @property
    def calls(self) -> Mapping[str, int]:
        """For each method's name, the calls that our kernels served."""
        return Counter({name: n for (name, why), n in self._outcomes().items() if why == SERVED})

    def stop(self) -> None:
        """End this acceleration. Once the last has ended, SciPy's classes are as they were."""
        self._switch_off(self)
        if self._after is None:
            self._after = _snapshot()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def _outcomes(self) -> Counter[tuple[str, str]]:
        return (_snapshot() if self._after is None else self._after) - self._before

    def __repr__(self) -> str:
        counts = self._outcomes()
        commonest_first = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        lines = [self._remark or f"{'method':<16}{'served':>9}  left to SciPy"]
        for name in sorted({name for name, _ in counts}):
            left = [f"{why}: {n:,}" for (at, why), n in commonest_first if at == name and why]
            lines.append(f"{name:<16}{counts[name, SERVED]:>9,}  {'; '.join(left)}".rstrip())
        return "\n".join(lines)
