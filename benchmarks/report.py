"""Turn a run into the docs' table and chart: ``python -m benchmarks.report RUN.json``.

Whatever the run left out stays as it is.
"""

import json
import sys
from pathlib import Path

from .chart import draw
from .conditions.measure import times
from .pages import ROOT, milliseconds, read_table, write_table
from .table import HEADLINES, WORKLOADS

PAGE = "docs/results.md"
HEADER = "Workload", "Ratio", "jitsparse, ms", "Peers, ms"


def row(benchmark):
    ours, info = benchmark["stats"]["median"], benchmark["extra_info"]
    peers = sorted(info["peers"].items(), key=lambda peer: peer[1])
    listed = [f"{name.split(' `')[0]} {milliseconds(time)}" for name, time in peers]
    return (
        info["title"],
        times(peers[0][1] / ours) if peers else "",
        milliseconds(ours),
        ", ".join(listed + [f"{name} absent" for name in info["absent"]]),
    )


def report(run):
    rows = {cells[0]: cells for cells in (*read_table(PAGE, "table"), *map(row, run["benchmarks"]))}
    write_table(PAGE, "table", HEADER, [rows[title] for title in WORKLOADS if title in rows])
    ratios = {
        f"{job}, beside {cells[3].split()[0]}": float(cells[1].strip("*x"))
        for job, title in HEADLINES.items()
        if (cells := rows.get(title)) and cells[1]
    }
    draw(ratios).savefig(ROOT / "docs" / "peers.png", dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    report(json.loads(Path(sys.argv[1]).read_text("utf-8")))
