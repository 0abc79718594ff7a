"""A step that is recorded to a file with the default settings, against a plain one."""

import workloads
from timing import ROUND_SECONDS, print_heading, print_row, seconds, summary

import teachgrad
from teachgrad.debugger.capture.native.session import recording_to
from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.trace.writer import scratch_file

TARGETS = {"hooks": 3, "narrow": 4, "mlp": 1.5, "cnn": 1.5, "gpt": 1.5}


def report(options):
    print_heading("Workload", "Plain step", "Recorded", "Target")
    for name, target in TARGETS.items():
        step, _ = getattr(workloads, name)(teachgrad, "cpu")
        repeats, pairs = max(2, round(ROUND_SECONDS / seconds(step, 3))), []
        for _ in range(11):
            plain = seconds(step, repeats)
            with scratch_file() as file, recording_to(file, Settings(), name):
                step()  # declares the model, which a long run does once
                pairs.append((plain, seconds(step, repeats)))
        ratios = [recorded / plain for plain, recorded in pairs]
        print_row(name, f"{min(pairs)[0] * 1e3:.2f} ms", summary(ratios), target)
