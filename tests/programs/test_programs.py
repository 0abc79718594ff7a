"""Ordinary PyTorch programs, in scripts/, print on teachgrad what they print on PyTorch."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.oracle import pytorch

ROOT = Path(__file__).parents[2]
SCRIPTS = sorted(Path(__file__).with_name("scripts").glob("*.py"))
FRACTION = re.compile(r" *(-?\d+(?:\.\d*(?:e[-+]\d+)?|e[-+]\d+))")

# A process of its own, since there the name `torch` means teachgrad.
LAUNCHER = """
import runpy, sys
from teachgrad.debugger.launch.alias import alias_torch
alias_torch()
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def on_teachgrad(script):
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", LAUNCHER, str(script)]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def on_pytorch(script, capsys):
    torch = pytorch()
    try:
        runpy.run_path(str(script), run_name="__main__")
    finally:
        torch.set_default_dtype(torch.float32)
    return capsys.readouterr().out


def parsed(line, number):
    """Text and whole numbers as they are, and the fractions between them through `number`."""
    return [number(part) if at % 2 else part for at, part in enumerate(FRACTION.split(line))]


def up_to_rounding(text):
    last_digit = 1e-4 if re.fullmatch(r"-?\d+\.\d{4}", text) else 1e-5  # tensors print four
    return pytest.approx(float(text), rel=1e-3, abs=1.5 * last_digit)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.pytorch
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_prints_what_pytorch_prints(script, capsys):
    theirs, ours = on_pytorch(script, capsys).splitlines(), on_teachgrad(script).splitlines()
    for our_line, their_line in zip(ours, theirs, strict=False):
        assert parsed(our_line, float) == parsed(their_line, up_to_rounding), (our_line, their_line)
    assert len(ours) == len(theirs) > 0
