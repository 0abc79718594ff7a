"""A recording that was cut short never gives an all-clear."""

import json

import pytest

from teachgrad.debugger.cli import main

TRAINING = """import torch
x = torch.ones(2, requires_grad=True)
for _ in range(20):
    x.grad = None
    (x * 2).sum().backward()
"""


@pytest.mark.parametrize(
    ("ending", "options", "reason"),
    [
        ("1 / 0", ["--max-megabytes", "0.002"], "reached its cap"),
        ("import os; os._exit(1)", [], "was killed"),
        ("raise KeyboardInterrupt", [], "was interrupted"),
    ],
)
def test_why_gives_no_verdict(tmp_path, capfd, ending, options, reason):
    script, trace = tmp_path / "a.py", str(tmp_path / "t")
    script.write_text(TRAINING + ending)
    main(["record", str(script), "-o", trace, *options])
    capfd.readouterr()
    assert main(["why", trace]) == 2
    text = capfd.readouterr().out
    assert "No faults" not in text and "No verdict" in text
    assert main(["why", trace, "--json"]) == 2
    finding = json.loads(capfd.readouterr().out)
    assert finding["code"] == "incomplete-recording" and reason in finding["cause"]


@pytest.mark.parametrize(
    ("passes", "said"),
    [
        ("1:2", "Only passes 1 to 2 were checked"),
        ("3", "Only pass 3 was checked"),
        ("18:", "Only passes 18 to 20 were checked"),
        ("30:", "No pass was checked: the run had 20 passes"),
    ],
)
def test_a_window_of_passes_gets_a_verdict_on_those(tmp_path, capfd, passes, said):
    script, trace = tmp_path / "a.py", str(tmp_path / "t")
    script.write_text(TRAINING)
    main(["record", str(script), "-o", trace, "--passes", passes])
    capfd.readouterr()
    assert main(["why", trace]) == 0
    assert said in capfd.readouterr().out
    assert main(["why", trace, "--json"]) == 0
    out, err = capfd.readouterr()
    assert out == "" and said in err


def test_a_fault_inside_the_window_gives_status_1(tmp_path):
    script = tmp_path / "a.py"
    script.write_text(TRAINING.replace("x * 2", "(x - 1).sqrt()"))
    assert main(["why", str(script), "--passes", "2:3"]) == 1
