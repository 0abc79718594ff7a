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
        ("1 / 0", ["--passes", "1:2"], "last one asked for"),
        ("", ["--passes", "30:"], "never began"),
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
