"""BSR, which is CSR whose entries are small dense blocks, times a vector."""

from numba import uint64

from ..._runtime import count_tasks, kernel, routine, run_tasks, threads_for
from ..base.arrays import Array
from ..base.offsets import runs_of_task


@routine
def _multiply_part(
    task: int, count: int, indptr: Array, indices: Array, blocks: Array, vector: Array, out: Array
) -> bool:
    first, last = runs_of_task(indptr, task, count)
    for row in range(first, last):
        start, stop = uint64(indptr[row]), uint64(indptr[row + 1])
        if start > stop or stop > uint64(len(blocks)):
            return False
        for i in range(uint64(out.shape[1])):
            total = out.dtype.type(0)
            for at in range(start, stop):
                column = uint64(indices[at])
                if column >= uint64(len(vector)):
                    return False
                term, j = out.dtype.type(0), uint64(0)
                while j < uint64(vector.shape[1]):  # LLVM would unroll a `for`, which is slower.
                    term += blocks[at, i, j] * vector[column, j]
                    j += uint64(1)
                total += term
            out[uint64(row), i] = total
    return True


@kernel
def _multiply(
    indptr: Array,
    indices: Array,
    blocks: Array,
    vector: Array,
    out: Array,
    tasks: int,
    threads: int,
) -> bool:
    return run_tasks(_multiply_part, tasks, threads, (indptr, indices, blocks, vector, out))


def bsr_matvec(indptr: Array, indices: Array, blocks: Array, vector: Array, out: Array) -> bool:
    """There is an index for each block, and a pointer for each row of blocks and one more.

    False if one of them is out of bounds.
    """
    (_, height, width), tasks = blocks.shape, count_tasks(blocks.size)
    dense = vector.reshape(-1, width), out.reshape(-1, height)
    return _multiply(indptr, indices, blocks, *dense, tasks, threads_for(tasks))
