"""A table of results as text and as HTML."""

import abc
import html
from collections.abc import Sequence
from typing import NamedTuple


class Table(NamedTuple):
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def text(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        padded = ("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join([self.caption, *padded, *self.notes])

    def html(self) -> str:
        def line(cells: Sequence[str], tag: str) -> str:
            first, *others = map(html.escape, cells)
            return (
                f"<tr><th>{first}</th>{''.join(f'<{tag}>{cell}</{tag}>' for cell in others)}</tr>"
            )

        return (
            f"<table><caption>{html.escape(self.caption)}</caption>"
            f"<thead>{line(self.header, 'th')}</thead>"
            f"<tbody>{''.join(line(row, 'td') for row in self.rows)}</tbody></table>"
        ) + "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)


class PrintsAsTable(abc.ABC):
    @abc.abstractmethod
    def _table(self) -> Table: ...

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()
