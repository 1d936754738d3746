"""The task loop: how a caller and its helpers share a job, with no Python in between.

A job lies on its caller's stack. The caller offers it to each helper whose mailbox is empty, and
then they all take tasks. At the end the caller withdraws the offers that nobody took up, and waits
only for helpers that have begun. So a job never waits for a thread that is asleep, busy with
another caller, or gone after a fork, and jobs may nest.

The tasks are dealt into parts. Each thread starts on its own part, and then helps with the others.
So in a loop a thread gets the same rows each time, and finds them in its own cache.
"""

from typing import Any, cast

from numba import int64

from .board import (
    ASLEEP,
    AWAY,
    BELL,
    IN_PYTHON,
    JOB,
    MAIN_THREAD,
    NAPPING,
    SHARE,
    WAKE_LOCK,
    board,
    mailbox,
)
from .jit import helper, kernel, routine
from .native import (
    acquire,
    acquire_within,
    c_address,
    call_address,
    check_signals,
    drop_gil,
    increase,
    load,
    lower_to,
    microseconds,
    pause,
    release,
    replace,
    stack_space,
    store,
    swap,
    take_gil,
    this_thread,
    yield_core,
)

# The words of a job. ``BODY(ARGUMENTS, task, COUNT)`` is a C function. It returns 1, or 0 if it
# fails, or `INTERRUPTED` if a job of its own was.
_BODY, _ARGUMENTS, _COUNT, _PARTS, _FIRST_FAILED = range(0, 40, 8)
_MOST_PARTS, _LINE = 16, 64  # Then each part has a cache line, with the number of its next task.
JOB_SIZE = _LINE * (_MOST_PARTS + 2)
_BEGUN = 1

INTERRUPTED = -1
_EAGER = 1024  # Turns of a waiting loop before it starts to offer its core to other threads.
_TURNS = 64  # And from then on, between two such offers.
# Times are in microseconds.
_SIGNAL_PERIOD = 100_000  # Between two looks for Ctrl-C.
_OFFER_PERIOD = 1000  # Between two offers of its core by a helper that has work.
_SHORTEST_NAP, _LONGEST_NAP = 250, 64_000


@helper
def _counter(job: int, part: int) -> int:
    return (job & -_LINE) + _LINE * (part + 2)


@helper
def set_up(job: int, body: int, arguments: int, count: int, parts: int) -> None:
    """Fill `JOB_SIZE` bytes that no other thread can see yet."""
    store(job + _BODY, body)
    store(job + _ARGUMENTS, arguments)
    store(job + _COUNT, count)
    store(job + _PARTS, parts)
    store(job + _FIRST_FAILED, count)
    for part in range(parts):
        store(_counter(job, part), count * part // parts)


@helper
def run_next_task(job: int, part: int) -> bool:
    """False if the part had none left. Tasks after a failed one are skipped, and no others."""
    task, count = increase(_counter(job, part), 1), load(job + _COUNT)
    if task >= min(load(job + _FIRST_FAILED), count * (part + 1) // load(job + _PARTS)):
        return False
    outcome = call_address(load(job + _BODY), (load(job + _ARGUMENTS), task, count))
    if outcome != 1:
        lower_to(job + _FIRST_FAILED, outcome or task)
    return True


@helper
def count_untaken(job: int) -> int:
    """Of the tasks of a job that has one part."""
    return load(job + _COUNT) - load(_counter(job, 0))


@helper
def _wake(box: int) -> None:
    if load(box + ASLEEP) and swap(box + ASLEEP, 0):
        release(load(box + WAKE_LOCK))


@helper
def offer(job: int, box: int) -> bool:
    """False if the mailbox holds another job."""
    if not replace(box + JOB, 0, job):
        return False
    _wake(box)
    return True


@helper
def _wait(turn: int) -> bool:
    """One turn of a waiting loop. True if it is time to let other threads run."""
    pause()
    return turn >= _EAGER and turn % _TURNS == 0


@helper
def withdraw(job: int, helpers: int) -> None:
    """Return once none of the first `helpers` can touch the job any more."""
    for number in range(helpers):
        box, turn = mailbox(number), 0
        if load(box + JOB) == job:
            replace(box + JOB, job, 0)
        while load(box + JOB) == job + _BEGUN:
            turn += 1
            if _wait(turn):
                yield_core()


@helper
def _is_interrupted() -> bool:
    """Run Python's signal handlers. If one raises, its exception stays set in this thread."""
    if this_thread() != load(board() + MAIN_THREAD):
        return False
    state = take_gil()
    has_raised = check_signals() != 0
    drop_gil(state)
    return has_raised


@routine
def share(body: int, arguments: int, count: int, threads: int) -> int:
    """Run `count` tasks. Return the first that failed, or `count`, or `INTERRUPTED`."""
    job, parts = stack_space(JOB_SIZE), min(threads, _MOST_PARTS)
    set_up(job, body, arguments, count, parts)
    for number in range(threads - 1):
        offer(job, mailbox(number))
    looked = microseconds()
    for part in range(parts):
        while run_next_task(job, part):
            now = microseconds()
            if abs(now - looked) > _SIGNAL_PERIOD:
                looked = now
                if _is_interrupted():
                    lower_to(job + _FIRST_FAILED, INTERRUPTED)
    withdraw(job, threads - 1)
    return load(job + _FIRST_FAILED)


@kernel
def publish_share() -> None:
    """Kernels call `share` by its address, which spares each of them compiling it."""
    swap(board() + SHARE, c_address(share, (0, 0, 0, 0)))


@kernel
def ring(helpers: int) -> None:
    """Send the first `helpers` back to Python, where tasks are waiting."""
    for number in range(helpers):
        swap(mailbox(number) + BELL, 1)
        _wake(mailbox(number))


@helper
def _may_leave(box: int, where: int) -> bool:
    """Say that this helper is away, unless a job has come.

    It says so and then looks at its mailbox once more. A caller fills the mailbox and then reads
    what it said. So one of the two always sees the other. Going to sleep works alike.
    """
    swap(box + AWAY, where)
    if load(box + JOB):
        swap(box + AWAY, 0)
        return False
    return True


@helper
def _sleep(box: int) -> None:
    swap(box + ASLEEP, 1)
    has_work = load(box + JOB) or load(box + BELL)
    if not (has_work and swap(box + ASLEEP, 0)):
        acquire(load(box + WAKE_LOCK), 1)


@helper
def _give_way(box: int, nap: int, crowded_at: int) -> tuple[int, int]:
    """Offer the core. If it is taken, the machine is full and a helper only costs, so it naps.

    Naps double while that goes on. Return the last one's length, and when it ended.
    """
    before = microseconds()
    yield_core()
    if microseconds() - before < _SHORTEST_NAP:
        return nap, crowded_at
    nap = min(2 * nap, _LONGEST_NAP) if before - crowded_at < _LONGEST_NAP else _SHORTEST_NAP
    if _may_leave(box, NAPPING):
        acquire_within(load(box + WAKE_LOCK), nap, 0)  # Nobody releases it while we are awake.
        swap(box + AWAY, 0)
    return nap, microseconds()


@kernel
def serve(number: int, patience: int) -> None:
    """Be helper `number` until the bell rings. Sleep after `patience` microseconds with no job."""
    box, turn, nap, crowded_at = mailbox(number), 0, _SHORTEST_NAP, 0
    idle_since = gave_way_at = microseconds()
    swap(box + AWAY, 0)
    while True:
        job, is_due = load(box + JOB), False
        if job and replace(box + JOB, job, job + _BEGUN):
            parts = load(job + _PARTS)
            for step in range(1, parts + 1):
                while run_next_task(job, (number + step) % parts):
                    pass
            swap(box + JOB, 0)
            turn, idle_since = 0, microseconds()
            is_due = abs(idle_since - gave_way_at) > _OFFER_PERIOD
        elif load(box + BELL):
            if _may_leave(box, IN_PYTHON):
                swap(box + BELL, 0)
                return
        elif _wait(turn):
            is_due = abs(microseconds() - idle_since) < patience
            if not is_due:
                _sleep(box)
                turn, idle_since = 0, microseconds()
        if is_due:
            nap, crowded_at = _give_way(box, nap, crowded_at)
            gave_way_at = microseconds()
        turn += 1


def compile_serve() -> None:
    """On the caller's thread, which Ctrl-C can stop and which Python waits for at exit."""
    cast("Any", serve).compile((int64, int64))
