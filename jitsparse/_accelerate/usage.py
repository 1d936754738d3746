"""What `accelerate` did between two moments, as numbers and as a table."""

import html
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

from .._runtime import compile_seconds
from . import ledger
from .ledger import SERVED
from .workers import workers

_Key = tuple[str, str]
_HEADER = "call", "served", "seconds", "left", "seconds", "why left"


class _Totals(NamedTuple):
    """Of this process and its workers. Calls and seconds are by name and outcome."""

    calls: Counter[_Key]
    seconds: Counter[_Key]
    compiling: float
    elapsed: float
    workers: int
    remarks: list[str]

    def since(self, before: "_Totals") -> "_Totals":
        return _Totals(
            self.calls - before.calls,
            self.seconds - before.seconds,
            self.compiling - before.compiling,
            self.elapsed - before.elapsed,
            self.workers - before.workers,
            list(dict.fromkeys(before.remarks + self.remarks)),
        )


def _totals_so_far() -> _Totals:
    calls, seconds, (found, compiling) = Counter[_Key](), Counter[_Key](), workers.totals()
    for name, own in ledger.outcomes.copy().items():
        found += [((name, outcome), totals) for outcome, totals in own.copy().items()]
    for key, totals in found:
        calls[key] += int(totals[0])
        seconds[key] += totals[1]  # type: ignore[assignment]
    remarks = [f"{name} is not replaced: {why}." for name, why in ledger.not_replaced.items()]
    if others := workers.count_others():
        remarks.append(f"Worker processes that started without acceleration: {others}.")
    return _Totals(
        calls,
        seconds,
        compiling + compile_seconds(),
        time.perf_counter(),
        workers.started,
        remarks,
    )


class Usage:
    """What `accelerate` returns: its switch, and an account of the calls made while it was on.

    It prints as a table, the largest time first, which says why calls were left to SciPy. Calls in
    worker processes count too. The seconds of a call within another count once, for the inner one.

    Examples
    --------
    >>> with js.accelerate() as usage:
    ...     dense = scipy.sparse.csr_array([[1.0, 2.0]]).toarray()
    >>> usage
    call     served  seconds  left  seconds  why left
    toarray       0    0.000     1    ...    small input: 1
    These calls took ... s, in a run of ... s.
    """

    def __init__(self, switch_off: Callable[["Usage"], None], remark: str = "") -> None:
        self._switch_off, self._remark = switch_off, remark
        self._before = _totals_so_far()
        self._after: _Totals | None = None

    @property
    def calls(self) -> Mapping[str, int]:
        """For each method or function, the calls that our kernels served."""
        return _by_name(self._totals().calls, served=True)

    @property
    def seconds_served(self) -> Mapping[str, float]:
        """For each, the seconds in those calls, with any wait for the compiler."""
        return _by_name(self._totals().seconds, served=True)

    @property
    def seconds_left(self) -> Mapping[str, float]:
        """For each, the seconds in the calls that were left to the library."""
        return _by_name(self._totals().seconds, served=False)

    @property
    def seconds_compiling(self) -> float:
        """The seconds spent compiling kernels, which a later run will not spend again."""
        return self._totals().compiling

    def stop(self) -> None:
        """End this acceleration. Once the last has ended, everything is as it was."""
        self._after = self._after or _totals_so_far()
        self._switch_off(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def _totals(self) -> _Totals:
        return (self._after or _totals_so_far()).since(self._before)

    def _report(self) -> tuple[list[tuple[str, ...]], list[str]]:
        """The table's rows, and the sentences below it."""
        totals = self._totals()
        counts = [_by_name(totals.calls, served) for served in (True, False)]
        times = [_by_name(totals.seconds, served) for served in (True, False)]
        rows: list[tuple[str, ...]] = []
        for name in sorted(counts[0] | counts[1], key=lambda n: -times[0][n] - times[1][n]):
            cells = [(f"{n[name]:,}", f"{t[name]:.3f}") for n, t in zip(counts, times, strict=True)]
            reasons = [
                f"{why}: {totals.calls[at, why]:,}"
                for (at, why), _ in totals.seconds.most_common()
                if at == name and why != SERVED
            ]
            rows.append((name, *cells[0], *cells[1], "; ".join(reasons)))
        spent = totals.seconds.total()
        notes = [
            f"These calls took {spent:.2f} s, in a run of {totals.elapsed:.2f} s.",
            f"Compiling took {totals.compiling:.2f} s." if totals.compiling else "",
            f"Worker processes started, and counted here: {totals.workers}." * (totals.workers > 0),
            *totals.remarks,
            self._remark,
        ]
        return rows, list(filter(None, notes))

    def __repr__(self) -> str:
        rows, notes = self._report()
        widths = [max(map(len, column)) for column in zip(_HEADER, *rows, strict=True)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), why]).rstrip()
            for name, *figures, why in (_HEADER, *rows)
        ]
        return "\n".join(lines + notes)

    def _repr_html_(self) -> str:
        def line(tag: str, cells: tuple[str, ...]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        rows, notes = self._report()
        head, body = line("th", _HEADER), "".join(line("td", row) for row in rows)
        below = "<br>".join(map(html.escape, notes))
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><p>{below}</p>"


def _by_name(totals: Counter[_Key], served: bool) -> Counter[str]:
    sums = Counter[str]()
    for (name, outcome), total in totals.items():
        if (outcome == SERVED) == served:
            sums[name] += total
    return sums
