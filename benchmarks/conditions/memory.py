"""Peak resident memory beyond the input and the result, in a process of its own, on Linux."""

import re
from pathlib import Path

from ..table import JOBS, WORKLOADS
from .measure import in_new_process

HEADER = "Workload", "Extra MB", "At four times the size"
_LISTED = 10  # The least megabytes.
_JOBS = {
    "CSR to CSC": "CSR to CSC, tall",
    "CSR: sort the indices": "sort the indices, tall",
    "CSR: `A + B`": "`A + B`, tall",
    "CSR: `A.T @ Y`, 64 columns": "`A.T @ Y`, 64 columns, tall",
    "CSR: column variance": "column variance, tall",
    "Top 1000 of factors of depth 384": "top 1000 of `Factors`, 1000 x 50,000 x 384",
    "Filtered ranks": "filtered `ranks`, 3000 x 40,559 x 200",
    **JOBS,
}


def _megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _extra(title, scale):
    call = WORKLOADS[title](scale).ours()
    call()  # This compiles.
    Path("/proc/self/clear_refs").write_text("5")  # This resets the peak.
    result = call()
    extra = _megabytes("VmHWM") - _megabytes("VmRSS")
    del result
    return max(extra, 0)


def rows():
    # With this threshold, what is freed goes back to the system and is not counted as result.
    variables = {"MALLOC_MMAP_THRESHOLD_": "65536"}
    for job, title in _JOBS.items():
        extra = [round(in_new_process(_extra, title, n, **variables)) for n in (1, 4)]
        if extra[0] >= _LISTED:
            yield job, *map(str, extra)
