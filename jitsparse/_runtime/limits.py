"""The CPUs and the memory that this process may use. A container's show only in its cgroups."""

import contextlib
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path


def usable_cpus(root: Path = Path("/")) -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [
        *_numbers(root, "", "cpu.max"),
        *_numbers(root, "cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    return min([cpus, *(math.ceil(quota / period) for quota, period in quotas)])


def is_worker() -> bool:
    """While a spawned worker imports the main module, it has its name but not yet its parent."""
    processes = sys.modules.get("multiprocessing")
    return processes is not None and (
        processes.parent_process() is not None or processes.current_process().name != "MainProcess"
    )


def usable_memory(root: Path = Path("/")) -> int:
    """In bytes."""
    has_pages = hasattr(os, "sysconf")
    size = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if has_pages else sys.maxsize
    limits = [*_numbers(root, "", "memory.max"), *_numbers(root, "memory", "memory.limit_in_bytes")]
    return min([size, *(limit for (limit,) in limits)])


def _numbers(root: Path, controller: str, *files: str) -> Iterator[list[int]]:
    """What the files hold, in our own cgroup and in each around it. Version 2 has no controller.

    Where there is no limit, a file is absent or says "max" or -1.
    """
    own = Path("/")
    with contextlib.suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            own = Path(path) if controller in controllers.split(",") else own
    for group in own, *own.parents:
        folder = root.joinpath("sys/fs/cgroup", controller, *group.parts[1:])
        with contextlib.suppress(OSError, ValueError):
            numbers = [int(word) for name in files for word in (folder / name).read_text().split()]
            if min(numbers) > 0:
                yield numbers
