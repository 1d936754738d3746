"""The task loop: how a caller and its helpers share a job, with no Python in between.

A job lies on its caller's stack. The caller offers it to each helper whose mailbox is empty, and
then they all take tasks from one counter. At the end the caller withdraws the offers that nobody
took up, and waits only for helpers that have begun. So a job never waits for a thread that is
asleep, busy with another caller, or gone after a fork, and jobs may nest.
"""

from typing import Any, cast

from numba import int64

from .board import (
    ASLEEP,
    BELL,
    IN_PYTHON,
    JOB,
    MAIN_THREAD,
    SHARE,
    WAKE_LOCK,
    board,
    mailbox,
)
from .jit import helper, kernel, routine
from .native import (
    acquire,
    c_address,
    call_address,
    check_signals,
    drop_gil,
    increase,
    load,
    lower_to,
    microseconds,
    on_stack,
    pause,
    release,
    replace,
    swap,
    take_gil,
    this_thread,
    yield_core,
)

# The words of a job. ``BODY(ARGUMENTS, task, COUNT)`` is a C function that returns 0 if it fails.
_BODY, _ARGUMENTS, _COUNT, _NEXT, _FIRST_FAILED = range(0, 40, 8)
_BEGUN = 1

INTERRUPTED = -1
_SIGNAL_PERIOD = 100_000  # Microseconds between two looks for Ctrl-C.
_EAGER = 1024  # Turns of a waiting loop before it starts to offer its core to other threads.
_TURNS = 64  # And from then on, between two such offers.


@helper
def new_job(body: int, arguments: int, count: int) -> tuple[int, ...]:
    """Its words, for `on_stack`."""
    return body, arguments, count, 0, count


@helper
def run_next_task(job: int) -> bool:
    """False if none was left. Tasks start in order, so all before a failed one are done."""
    task, count = increase(job + _NEXT, 1), load(job + _COUNT)
    if task >= load(job + _FIRST_FAILED):
        return False
    if not call_address(load(job + _BODY), (load(job + _ARGUMENTS), task, count)):
        lower_to(job + _FIRST_FAILED, task)
    return True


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
    """One turn of a waiting loop. True if it let other threads run."""
    pause()
    if turn < _EAGER or turn % _TURNS:
        return False
    yield_core()
    return True


@helper
def withdraw(job: int, helpers: int) -> None:
    """Return once none of the first `helpers` can touch the job any more."""
    for number in range(helpers):
        box, turn = mailbox(number), 0
        if load(box + JOB) == job:
            replace(box + JOB, job, 0)
        while load(box + JOB) == job + _BEGUN:
            turn += 1
            _wait(turn)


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
    job = on_stack(new_job(body, arguments, count))
    for number in range(threads - 1):
        offer(job, mailbox(number))
    looked = microseconds()
    while run_next_task(job):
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


@kernel
def serve(number: int, patience: int) -> None:
    """Be helper `number` until the bell rings. Sleep after `patience` microseconds without a job.

    Before it leaves or sleeps, it says so and then looks at its mailbox once more. A caller fills
    the mailbox and then reads what it said. So one of the two always sees the other.
    """
    box, turn, idle_since = mailbox(number), 0, microseconds()
    swap(box + IN_PYTHON, 0)
    while True:
        job = load(box + JOB)
        if job and replace(box + JOB, job, job + _BEGUN):
            while run_next_task(job):
                pass
            swap(box + JOB, 0)
            turn, idle_since = 0, microseconds()
        elif load(box + BELL):
            swap(box + IN_PYTHON, 1)
            if not load(box + JOB):
                swap(box + BELL, 0)
                return
            swap(box + IN_PYTHON, 0)
        elif _wait(turn) and abs(microseconds() - idle_since) >= patience:
            swap(box + ASLEEP, 1)
            has_work = load(box + JOB) or load(box + BELL)
            if not (has_work and swap(box + ASLEEP, 0)):
                acquire(load(box + WAKE_LOCK), 1)
            turn, idle_since = 0, microseconds()
        turn += 1


def compile_serve() -> None:
    """On the caller's thread, which Ctrl-C can stop and which Python waits for at exit."""
    cast("Any", serve).compile((int64, int64))
