"""Timing calls side by side."""

import statistics
import time

FAR_BEHIND = 3  # A call this many times slower than the leaders sits out after two rounds.
PAUSE = 0.03  # Seconds in which one library's threads stop spinning before the next is timed.
BURST = 0.005  # Seconds that `hot_seconds` fills with repeats.


def seconds(call):
    time.sleep(PAUSE)
    start = time.perf_counter()
    result = call()  # Held, so that freeing it is outside the timing.
    elapsed = time.perf_counter() - start
    del result
    return elapsed


def hot_seconds(call, burst=BURST):
    """The time of a call in a loop, for one too short to time alone."""
    call()
    start, count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < burst:
        call()
        count += 1
    return elapsed / count


class Race:
    """Rounds in which each of some named calls takes its turn."""

    def __init__(self, calls, clock=seconds, leaders=2):
        self.calls, self.clock, self.leaders = calls, clock, leaders
        self.times = {name: [] for name in calls}

    def round(self):
        bests = sorted(min(times) for times in self.times.values() if times)
        for name, call in self.calls.items():
            own = self.times[name]
            if len(own) < 2 or min(own) < FAR_BEHIND * bests[: self.leaders][-1]:
                own.append(self.clock(call))

    def medians(self):
        return {name: statistics.median(own) for name, own in self.times.items()}


def race(calls, rounds, clock=seconds):
    """The median seconds of each call."""
    contest = Race(calls, clock)
    for _ in range(rounds):
        contest.round()
    return contest.medians()
