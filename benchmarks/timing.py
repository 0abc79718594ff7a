"""Timing side by side: the rivals take turns, so that a busy machine slows them alike."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time

ROUND_SECONDS = 0.1


def seconds(action, repeats=1, clock=time.process_time):
    start = clock()
    for _ in range(repeats):
        action()
    return (clock() - start) / repeats


def race(baseline, rival, rounds=15, clock=time.process_time):
    """The rival's time over the baseline's, per round, and the baseline's best time."""
    for action in baseline, rival, baseline, rival:  # caches and allocators settle
        action()
    repeats = max(1, round(ROUND_SECONDS / max(seconds(baseline, 3, clock), 1e-5)))
    pairs = [[seconds(each, repeats, clock) for each in (baseline, rival)] for _ in range(rounds)]
    return [theirs / base for base, theirs in pairs], min(base for base, _ in pairs)


def summary(ratios):
    """The median, and the range of the middle half."""
    low, middle, high = statistics.quantiles(ratios, n=4, method="inclusive")
    return f"{middle:.2f} ({low:.2f}–{high:.2f})"


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells):
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))


def race_programs(baseline, rival, rounds=7):
    """Like `race`, for two command lines of Python, from start to exit and with bytecode cached."""
    with cached_bytecode() as environment:

        def program(words):
            return lambda: subprocess.run([sys.executable, *words], env=environment, check=True)

        return race(program(baseline), program(rival), rounds, time.perf_counter)


@contextlib.contextmanager
def cached_bytecode():
    """An environment in which imports are as quick as they are after an ordinary install."""
    with tempfile.TemporaryDirectory() as folder:
        yield os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
