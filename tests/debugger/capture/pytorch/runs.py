"""Scripts that have been run on real PyTorch: plainly, recorded, and with `watch_writes`."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import teachgrad
from teachgrad.debugger.replay import Replay

MODES = ("plain", "recorded", "watched")
HERE = Path(__file__).parent


class Run(NamedTuple):
    output: str
    gradients: list[str]
    error: str
    replay: Replay | None


def need_pytorch():
    """Without importing it, which takes seconds."""
    if importlib.util.find_spec("torch") is None:
        pytest.skip("torch is not installed")


class Runs:
    def __init__(self, scripts, folder):
        need_pytorch()
        if not hasattr(os, "fork"):
            pytest.skip("each script needs a fork")
        self.scripts, self.folder = list(scripts), folder
        command = [sys.executable, "-P", HERE / "batch.py", folder, ",".join(MODES), *self.scripts]
        subprocess.run(command, check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})

    def __call__(self, script, mode="recorded"):
        stem = self.folder / f"{self.scripts.index(script)}.{mode}"
        replay = None if mode == "plain" else teachgrad.Trace.load(f"{stem}.jsonl").replay
        return Run(**json.loads(Path(f"{stem}.json").read_text()), replay=replay)
