"""The tuned numbers that several kernels share. One that a single file needs stands there."""

STREAM_AHEAD = 512
"""How many elements early to prefetch an array read in order. The processor stops at each page."""
GATHER_AHEAD = 24
"""How many entries early to prefetch the dense row that one names. From 16 to 32 time alike."""
ROWS_AHEAD = 4
"""How many rows early to prefetch the start of one that lies anywhere."""
IN_ROW_AHEAD = 128
"""How many entries early to prefetch within such a row, if it is long."""

SHORT_ROW = 10
"""Entries in an average row, below which lanes gain nothing."""
BUCKET = 1 << 15
"""Entries that fit the second-level cache together with their spare copy."""
DENSE_TASK_BYTES = 1 << 24
"""Of a dense result, for one task: touching fresh pages is most of the work."""
