"""Writing figures into the marked tables of the docs."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def milliseconds(seconds):
    return f"{seconds * 1000:.{2 if seconds < 0.001 else 1 if seconds < 0.1 else 0}f}"


def _marked(name):
    return re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end of {name} -->)", re.DOTALL)


def read_table(page, name):
    """The rows of a table, without its header."""
    lines = _marked(name).search((ROOT / page).read_text("utf-8"))[0].splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]]


def write_table(page, name, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    table = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    path = ROOT / page
    path.write_text(_marked(name).sub(lambda _: table, path.read_text("utf-8")), "utf-8")
    print(table)
