"""Turn a run into the docs' table and the README's chart: ``python -m benchmarks.report RUN.json``.

The rows of workloads that the run left out stay as they are.
"""

import json
import sys
from pathlib import Path

from .chart import draw
from .pages import ROOT, milliseconds, read_table, write_table
from .table import JOBS, WORKLOADS

PAGE = "docs/performance.md"
HEADER = "Workload", "Ratio", "jitsparse, ms", "Fastest peer, ms", "Other peers, ms", "Floor, ms"


def row(benchmark):
    ours, info = benchmark["stats"]["median"], benchmark["extra_info"]
    peers = sorted(info["peers"].items(), key=lambda peer: peer[1])
    others = [f"{name.split(' `')[0]} {milliseconds(time)}" for name, time in peers[1:]]
    return (
        info["title"],
        f"**{peers[0][1] / ours:.2f}x**" if peers else "",
        milliseconds(ours),
        f"{peers[0][0]} {milliseconds(peers[0][1])}" if peers else "",
        ", ".join(others + [f"{name} absent" for name in info["absent"]]),
        f"{info['floor'][0]} {milliseconds(info['floor'][1])}",
    )


def report(run):
    rows = {cells[0]: cells for cells in [*read_table(PAGE, "table"), *map(row, run["benchmarks"])]}
    write_table(PAGE, "table", HEADER, [rows[title] for title in WORKLOADS if title in rows])
    ratios = {
        f"{job}, beside {rows[title][3].split(' `')[0]}": float(rows[title][1].strip("*x"))
        for job, title in JOBS.items()
        if title in rows and rows[title][1]
    }
    draw(ratios).savefig(ROOT / "docs" / "speed.png", dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    report(json.loads(Path(sys.argv[1]).read_text("utf-8")))
