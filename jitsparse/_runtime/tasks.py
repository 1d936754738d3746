"""How a kernel runs its work on several threads.

Tasks are cut by the size of the input, never by the number of threads, so results have the same
bits on any machine. The driver plans them, and the kernel hands them to `run_tasks`.
"""

import sys
from typing import Any

from numba import types
from numba.core import cgutils

from .board import SHARE, emit_board, word
from .helpers import CORES, helpers
from .jit import intrinsic
from .loop import INTERRUPTED, publish_share
from .native import WORD, emit_call, emit_jitted_call, emit_load, new_c_function
from .pool import CHUNK
from .threads import get_num_threads

TASK = 1 << 11
"""The least work in a task, in steps of about a nanosecond. A hand-off takes a tenth as long."""
_COUNTS = (1,) * 14 + tuple(1 << max(min((bits - 9) // 2, 6), bits - 20) for bits in range(14, 65))
"""By the bits of the work: 1 below 8192, then 4 to 64, and more only to keep each a millisecond."""
_REUSE = 16  # Entries that a task should add to each total, to pay for clearing and merging it.
_share = word(SHARE)


def count_tasks(work: int) -> int:
    """A power of two, which divides evenly among the usual numbers of cores.

    Tasks grow in number and in size alike, so that hand-offs matter less and less.
    """
    return _COUNTS[work.bit_length()]


def count_private_tasks(work: int, columns: int, cost: int = 1, least: int = CHUNK // 2) -> int:
    """Into how many tasks to cut `work` entries of this `cost`, if each needs all columns' totals.

    A task should have the `least` work. Two pay even where a total has few terms.
    """
    if work < 4 * _REUSE * columns or work * cost < 4 * least:
        return 2 if work > 2 * columns and work * cost > 2 * least else 1
    worthwhile = work // max(least // cost, _REUSE * columns, 1)
    return 1 << min(worthwhile.bit_length() - 1, max(4, (work * cost >> 26).bit_length()))


def threads_for(tasks: int) -> int:
    """The threads that `run_tasks` may use for so many tasks. Their helpers are then running."""
    if tasks < 2:
        return 1
    if not _share.value and not sys.is_finalizing():  # Python's tasks never need it compiled.
        publish_share()
    threads, most = get_num_threads(), tasks if tasks < CORES else CORES  # `min` is far slower.
    threads = threads if threads < most else most
    return threads if threads <= helpers.ready else helpers.prepare(threads)


@intrinsic
def run_tasks(typing: Any, body: Any, count: Any, threads: Any, arguments: Any) -> Any:
    """``all(body(task, count, *arguments) for task in range(count))``, on several threads.

    `body` is a `routine`. If a task returns False or raises, the caller goes on alone from the
    first such task, and so ends just as one thread would. A task must therefore bear running twice.
    """
    given = types.unliteral(arguments)
    called = typing.resolve_function_type(body, (types.int64, types.int64, *given), {})

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _, count, threads, values = args

        def emit_task(builder: Any, task: Any, count: Any, values: Any) -> tuple[Any, Any]:
            unpacked = task, count, *cgutils.unpack_tuple(builder, values)
            return emit_jitted_call(context, builder, body, called, unpacked)

        held = cgutils.alloca_once_value(builder, values)
        inner = new_c_function(builder, [held.type, WORD, WORD])
        address, task, tasks = inner.function.args
        status, is_done = emit_task(inner, task, tasks, inner.load(address))
        outcome = inner.zext(inner.select(status.is_error, cgutils.false_bit, is_done), WORD)
        inner.ret(inner.select(status.is_python_exc, WORD(INTERRUPTED), outcome))

        first = cgutils.alloca_once_value(builder, WORD(0))
        share = emit_load(builder, builder.add(emit_board(builder), WORD(SHARE)))
        is_loaded = builder.icmp_signed("!=", share, WORD(0))
        with builder.if_then(builder.and_(is_loaded, builder.icmp_signed(">", count, WORD(1)))):
            builder.store(emit_call(builder, share, [inner.function, held, count, threads]), first)
        with builder.if_then(builder.icmp_signed("==", builder.load(first), WORD(INTERRUPTED))):
            context.call_conv.return_exc(builder)

        all_done = cgutils.alloca_once_value(builder, cgutils.true_bit)
        with cgutils.for_range(builder, count, start=builder.load(first)) as loop:
            status, is_done = emit_task(builder, loop.index, count, values)
            with builder.if_then(status.is_error):
                context.call_conv.return_status_propagate(builder, status)
            with builder.if_then(builder.not_(is_done)):
                builder.store(cgutils.false_bit, all_done)
                loop.do_break()
        return builder.load(all_done)

    return types.boolean(body, types.int64, types.int64, given), build
