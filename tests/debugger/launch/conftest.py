import importlib.util
import json
from pathlib import Path

import pytest

from teachgrad.debugger.cli import main


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capfd):
    """Call the command, and return its status, its output and its errors."""
    return lambda *words: (main(words), *capfd.readouterr())


@pytest.fixture
def write():
    """Write a file. One that ends in .ipynb gets a code cell for each text."""

    def write(name, *texts):
        cells = [{"cell_type": "markdown", "source": "# A title"}]
        cells += [{"cell_type": "code", "source": each.splitlines(True)} for each in texts]
        text = json.dumps({"cells": cells, "nbformat": 4}) if name.endswith(".ipynb") else texts[0]
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
        return name

    return write


@pytest.fixture(
    params=["teachgrad", pytest.param("torch", marks=[pytest.mark.pytorch, pytest.mark.slow])]
)
def engine(request):
    if request.param == "torch" and not importlib.util.find_spec("torch"):
        pytest.skip("needs torch")
    return "--engine", request.param
