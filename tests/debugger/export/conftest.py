import pytest

from tests.debugger.export import hostile as hostile_run
from tests.scripts import ROOT, traced


@pytest.fixture
def example():
    return lambda name, **settings: traced(ROOT / f"lessons/examples/{name}.py", **settings)[0]


@pytest.fixture
def trace_of(tmp_path):
    def trace_of(text):
        (script := tmp_path / "script.py").write_text("import torch\n" + text, "utf-8")
        return traced(script)[0]

    return trace_of


@pytest.fixture
def hostile(trace_of):
    return trace_of(hostile_run.SCRIPT)
