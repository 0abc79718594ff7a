"""A step outside `--passes`, against a plain one, on both engines."""

import importlib.util

import workloads
from timing import ROUND_SECONDS, print_heading, print_row, seconds, summary

import teachgrad
from teachgrad.debugger.capture.session import recording_of
from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.trace.writer import scratch_file

TARGET = 1.3
BEFORE, AFTER = (10**9, None), (1, 1)  # windows that the measured steps come before, and after


def measure(engine, step, settings):
    repeats, ratios = max(2, round(ROUND_SECONDS / seconds(step, 3))), []
    for _ in range(11):
        plain = seconds(step, repeats)
        with scratch_file() as file, recording_of(engine)(file, settings, ""):
            seconds(step, 3)  # the first forward is followed in either case
            ratios.append(seconds(step, repeats) / plain)
    return summary(ratios)


def report(options):
    rows = [("teachgrad", teachgrad, False)]
    if importlib.util.find_spec("torch"):
        torch = importlib.import_module("torch")
        rows += [("torch", torch, False), ("torch", torch, True)]
    print_heading("Engine", "Workload", "Before the window", "After it", "Target")
    for engine, library, watch_writes in rows:
        for name in "narrow", "hooks":
            step, _ = getattr(workloads, name)(library, "cpu")
            step()
            ratios = [
                measure(engine, step, Settings(passes=window, watch_writes=watch_writes))
                for window in (BEFORE, AFTER)
            ]
            print_row(engine + " `--watch-writes`" * watch_writes, name, *ratios, TARGET)
