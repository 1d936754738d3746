"""How kernels are compiled, cached and spread over threads."""

from .blas import serial_blas
from .blas_jobs import blas_sharing
from .compiling import compile_seconds
from .internals import has_feature
from .jit import helper, intrinsic, kernel, routine
from .limits import usable_memory
from .pool import CHUNK, each, over_chunks
from .progress import progress_bar
from .tasks import TASK, count_private_tasks, count_tasks, run_tasks, threads_for
from .threads import get_num_threads, num_threads, set_num_threads, set_worker_share

__all__ = [
    "CHUNK",
    "TASK",
    "blas_sharing",
    "compile_seconds",
    "count_private_tasks",
    "count_tasks",
    "each",
    "get_num_threads",
    "has_feature",
    "helper",
    "intrinsic",
    "kernel",
    "num_threads",
    "over_chunks",
    "progress_bar",
    "routine",
    "run_tasks",
    "serial_blas",
    "set_num_threads",
    "set_worker_share",
    "threads_for",
    "usable_memory",
]
