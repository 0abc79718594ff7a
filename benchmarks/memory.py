"""The peak memory of a step's arrays against PyTorch's, and that of a long recording."""

import subprocess
import sys
import tracemalloc
from functools import partial
from pathlib import Path

import workloads
from timing import print_heading, print_row

import teachgrad
from teachgrad.debugger.capture.native.session import recording_to
from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.trace.writer import scratch_file


def traced_peak(action):
    """NumPy reports its arrays to tracemalloc. Python's own objects are counted too."""
    tracemalloc.start()
    action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def pytorch_peak(step):
    from torch import profiler

    with profiler.profile(activities=[profiler.ProfilerActivity.CPU], profile_memory=True) as run:
        step()
    changes = [each for each in run.profiler.kineto_results.events() if each.name() == "[memory]"]
    peak = total = 0
    for change in sorted(changes, key=lambda each: each.start_ns()):
        total += change.nbytes()
        peak = max(peak, total)
    return peak


# Not `getrusage`, whose peak a new process inherits from its parent.
LONG_CHAIN = """
import sys, workloads
def peak():
    return int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
step, _ = workloads.chain(__import__(sys.argv[1]), "cpu", scale=1000)
before = peak()
step()
print(peak() - before)
"""


def process_growth(engine):
    """By how many MB a fresh process grows for the long chain. Linux only."""
    command = [sys.executable, "-c", LONG_CHAIN, engine]
    return int(subprocess.check_output(command, cwd=Path(__file__).parent)) / 1024


def report(options):
    import torch

    print_heading("Workload", "PyTorch's peak", "teachgrad", "Target")
    for name in "mlp", "cnn", "gpt", "penalty":
        theirs, ours = (getattr(workloads, name)(engine, "cpu")[0] for engine in (torch, teachgrad))
        theirs(), ours()  # the optimizer's state is not part of a step
        baseline = pytorch_peak(theirs)
        print_row(name, f"{baseline / 1e6:.1f} MB", f"{traced_peak(ours) / baseline:.2f}", 1.15)

    ours, theirs = (process_growth(engine) for engine in ("teachgrad", "torch"))
    print(f"\nA chain of a million operations takes {ours:.0f} MB, and in PyTorch {theirs:.0f} MB.")

    step, _ = workloads.narrow(teachgrad, "cpu")

    def record(steps):
        with scratch_file() as file, recording_to(file, Settings(), ""):
            for _ in range(steps):
                step()

    _, short, long = (traced_peak(partial(record, steps)) for steps in (2, 40, 400))
    print(f"\nRecording 400 steps takes {long / short:.2f} times the memory of 40.")
