"""Ten times the work should take at most twelve times as long."""

import workloads
from timing import print_heading, print_row, seconds

import teachgrad
from teachgrad.debugger import diff as compare
from teachgrad.debugger import why as diagnose
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.views import listing


def more_operations(scale):
    return workloads.chain(teachgrad, "cpu", scale)[0]


def more_modules(scale):
    return workloads.hooks(teachgrad, "cpu", scale)[0]


def more_hooks(scale):
    def step():
        x = teachgrad.ones(2, requires_grad=True)
        for _ in range(500 * scale):
            x.register_hook(lambda grad: None)
        x.sum().backward()

    return step


def more_steps(scale):
    step, _ = workloads.narrow(teachgrad, "cpu")
    return lambda: [step() for _ in range(20 * scale)]


def recorded(work):
    with teachgrad.record() as trace:
        work()
    trace.replay.wait_until_indexed()
    return trace.replay.file


def actions(work):
    file = recorded(work)
    return {
        "engine": work,
        "recorder": lambda: recorded(work),
        "show": lambda: sum(1 for _ in listing.timeline(Replay(file))),
        "why": lambda: diagnose.findings(Replay(file)),
        "diff": lambda: compare.compare(Replay(file), Replay(file)),
    }


def report(options):
    print_heading("Ten times the", "engine", "recorder", "show", "why", "diff")
    for build in more_operations, more_hooks, more_modules, more_steps:
        small, large = actions(build(1)), actions(build(10))
        ratios = [
            min(seconds(large[name]) for _ in range(3))
            / min(seconds(small[name], 10) for _ in range(3))
            for name in small
        ]
        print_row(build.__name__.removeprefix("more_"), *[f"{each:.1f}" for each in ratios])
