"""Ten times the work should take at most twelve times as long.

The larger runs have about 2,000 steps. An HTML page holds them all, and is the slowest to make.
"""

import runpy
import tempfile
from functools import partial
from pathlib import Path

import workloads
from timing import ROUND_SECONDS, print_heading, print_row, seconds

import teachgrad
from teachgrad.debugger import diff as compare
from teachgrad.debugger import why as diagnose
from teachgrad.debugger.export import export
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.views import listing

EXPORTS = ("html", "json", "dot")


def more_operations(scale):
    def step():
        x = y = teachgrad.rand(8, requires_grad=True)
        for _ in range(25 * scale):
            y = (y * x + x).tanh() * 0.9
        y.sum().backward()

    return step


def more_modules(scale):
    model = teachgrad.nn.Sequential(*[teachgrad.nn.Linear(4, 4) for _ in range(8 * scale)])
    for layer in model:
        layer.register_full_backward_hook(lambda module, grad_input, grad_output: None)
    return lambda: model(teachgrad.ones(2, 4, requires_grad=True)).sum().backward()


def more_hooks(scale):
    def step():
        x = teachgrad.ones(2, requires_grad=True)
        for _ in range(100 * scale):
            x.register_hook(lambda grad: None)
        x.sum().backward()

    return step


def more_leaves(scale):
    def step():
        leaves = [teachgrad.ones(1, requires_grad=True) for _ in range(40 * scale)]
        teachgrad.stack([leaf * 2 for leaf in leaves]).sum().backward()

    return step


def more_lines(scale):
    """A script with that many lines at its top level."""
    lines = ["import teachgrad", "x = teachgrad.ones(2, requires_grad=True)"]
    lines += ["x = x * 1.0"] * (100 * scale) + ["x.sum().backward()"]

    def step():
        with tempfile.TemporaryDirectory() as folder:
            script = Path(folder, "script.py")
            script.write_text("\n".join(lines))
            runpy.run_path(str(script))

    return step


def more_steps(scale):
    step, _ = workloads.narrow(teachgrad, "cpu")
    return lambda: [step() for _ in range(scale)]


def recorded(work):
    with teachgrad.record() as trace:
        work()
    trace.replay.wait_until_indexed()
    return trace.replay.file


def exported(file, suffix):
    with tempfile.TemporaryDirectory() as folder:
        export(Replay(file), Path(folder, f"run.{suffix}"), None)


def actions(work):
    file = recorded(work)
    return {
        "engine": work,
        "recorder": lambda: recorded(work),
        "show": lambda: sum(1 for _ in listing.timeline(Replay(file))),
        "why": lambda: diagnose.findings(Replay(file)),
        "diff": lambda: compare.compare(Replay(file), Replay(file)),
        **{suffix: partial(exported, file, suffix) for suffix in EXPORTS},
    }


def best_time(action):
    """A slow action is run once, and a quick one often enough to be measured."""
    first = seconds(action)
    if first > 0.5:
        return first
    repeats = max(1, round(ROUND_SECONDS / max(first, 1e-4)))
    return min(seconds(action, repeats) for _ in range(3))


def report(options):
    print_heading("Ten times the", "engine", "recorder", "show", "why", "diff", *EXPORTS)
    for build in more_operations, more_hooks, more_modules, more_leaves, more_lines, more_steps:
        small, large = actions(build(1)), actions(build(10))
        ratios = [best_time(large[name]) / best_time(small[name]) for name in small]
        print_row(build.__name__.removeprefix("more_"), *[f"{each:.1f}" for each in ratios])
