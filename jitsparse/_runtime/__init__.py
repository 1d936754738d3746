"""How kernels are compiled, cached and spread over threads."""

from .blas import serial_blas
from .internals import has_feature
from .jit import helper, kernel
from .limits import usable_memory
from .pool import CHUNK, each, over_chunks
from .progress import progress_bar
from .threads import get_num_threads, num_threads, set_num_threads

__all__ = [
    "CHUNK",
    "each",
    "get_num_threads",
    "has_feature",
    "helper",
    "kernel",
    "num_threads",
    "over_chunks",
    "progress_bar",
    "serial_blas",
    "set_num_threads",
    "usable_memory",
]
