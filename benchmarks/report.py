"""Turn a run into the table in the docs: ``python -m benchmarks.report RUN.json``.

The rows of workloads that the run left out stay as they are.
"""

import json
import re
import sys
from pathlib import Path

from .table import WORKLOADS

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
TABLE = re.compile(r"(?<=<!-- table -->\n).*?(?=<!-- end of table -->)", re.DOTALL)
HEADER = """\
| Workload | Ratio | jitsparse, ms | Fastest peer, ms | Other peers, ms | Floor, ms |
|---|--:|--:|---|---|---|
"""


def milliseconds(seconds):
    return f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f}"


def row(benchmark):
    ours, info = benchmark["stats"]["median"], benchmark["extra_info"]
    peers = sorted(info["peers"].items(), key=lambda peer: peer[1])
    others = [f"{name.split(' `')[0]} {milliseconds(time)}" for name, time in peers[1:]]
    cells = (
        info["title"],
        f"**{peers[0][1] / ours:.2f}x**" if peers else "",
        milliseconds(ours),
        f"{peers[0][0]} {milliseconds(peers[0][1])}" if peers else "",
        ", ".join(others + [f"{name} absent" for name in info["absent"]]),
        f"{info['floor'][0]} {milliseconds(info['floor'][1])}",
    )
    return f"| {' | '.join(cells)} |\n"


def updated(page, run):
    rows = {line.split("|")[1].strip(): line for line in TABLE.search(page)[0].splitlines(True)[2:]}
    rows |= {benchmark["extra_info"]["title"]: row(benchmark) for benchmark in run["benchmarks"]}
    return TABLE.sub(lambda _: HEADER + "".join(rows.get(title, "") for title in WORKLOADS), page)


if __name__ == "__main__":
    page = updated(PAGE.read_text("utf-8"), json.loads(Path(sys.argv[1]).read_text("utf-8")))
    PAGE.write_text(page, "utf-8")
    print(TABLE.search(page)[0])
