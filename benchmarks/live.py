"""How long it takes to get to a step of a second run, and to get an answer there. Linux only.

Getting there is measured in the CPU time of the script's process. Answers are timed by the clock.
"""

import argparse
import os
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from timing import print_heading, print_row, summary

from teachgrad.debugger.launch.job import Job
from teachgrad.debugger.launch.program import Program
from teachgrad.debugger.live.messages import Evaluate, Plan, View
from teachgrad.debugger.live.session import Session
from teachgrad.debugger.live.starting import start

TRAINING = """
import torch
from torch import nn
model = nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 256), nn.Linear(256, 10))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(300):
    optimizer.zero_grad()
    model(torch.randn(32, 256)).pow(2).mean().backward()
    optimizer.step()
"""
EXPRESSION = "model[0].weight.norm()"
ANSWERS = 30


def cpu_seconds(process):
    fields = Path(f"/proc/{process.child.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def wait_until_loaded(process):
    before = -1
    while before != (before := cpu_seconds(process)) or not before:
        time.sleep(1)
    return before


def seconds_to(step, job, first_run=None):
    """From the start of the process, and from the moment at which it had loaded the engine."""
    process = start(job, first_run.header.seeds if first_run else {}, "", True)
    try:
        loading = wait_until_loaded(process)
        process.begin(Plan(records=first_run is None), first_run)
        assert process.go(step).step == step
        return cpu_seconds(process), cpu_seconds(process) - loading
    finally:
        process.close()


def milliseconds(action, arguments):
    times = []
    for each in arguments:
        time.sleep(0.05)  # a person's pause
        began = time.perf_counter()
        answer = action(each)
        times.append(1000 * (time.perf_counter() - began))
        assert not getattr(answer, "error", ""), answer
    return f"{statistics.median(times):.0f} ({max(times):.0f})"


def measure(job, rounds):
    with Session.record(partial(start, job), "training") as session:
        session.replay.wait_until_indexed()
        step = session.replay.totals()[0] - 2 * ANSWERS
        cold, loaded = [], []
        for _ in range(rounds):
            recorded, _ = seconds_to(step, job)
            whole, after_loading = seconds_to(step, job, session.replay)
            cold.append(whole / recorded)
            loaded.append(after_loading / recorded)

        session.eval(step, "0")
        ask, watch = partial(session.ask, step), Evaluate(EXPRESSION, is_watch=True)
        lines = milliseconds(ask, [Evaluate(EXPRESSION)] * ANSWERS)
        views = milliseconds(ask, [View("model[0].weight", corner=(n, 0)) for n in range(ANSWERS)])
        watches = milliseconds(lambda n: session.ask(step + n, watch), range(1, ANSWERS + 1))
        print_row(job.engine, f"{step:,}", summary(loaded), summary(cold), lines, views, watches)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engines", nargs="+", default=["teachgrad", "torch"])
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print("Times to the step are ratios to the recorded run's. The rest is ms: median (worst).")
    print_heading(
        "Engine", "Step", "To the step", "…from a new process", "A line", "A view", "Step and watch"
    )
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "training.py")
        script.write_text(TRAINING)
        for engine in options.engines:
            measure(Job(Program("script", str(script)), engine=engine), options.rounds)
