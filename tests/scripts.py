"""Running a script that says `import torch` on teachgrad, inside the test's own process."""

import contextlib
import io
import runpy
import sys
import warnings
from collections import OrderedDict
from pathlib import Path

import teachgrad
from teachgrad.core.engine.modes import state
from teachgrad.debugger.launch.alias import TorchAlias

ROOT = Path(__file__).parents[1]
CASES = sorted((ROOT / "tests/conformance/cases").glob("*/*.py"))
EXAMPLES = sorted((ROOT / "lessons/examples").glob("*.py"))


def label(path):
    return f"{path.parent.name}/{path.stem}"


def case(name):
    return ROOT / "tests/conformance/cases" / f"{name}.py"


def _take_torch_modules():
    names = [name for name in sys.modules if name.partition(".")[0] == "torch"]
    return {name: sys.modules.pop(name) for name in names}


@contextlib.contextmanager
def as_torch():
    """`torch` is teachgrad in this block, and no global hook or mode outlasts it."""
    real, alias = _take_torch_modules(), TorchAlias()
    owners = [teachgrad.nn.modules.module, sys.modules[teachgrad.optim.Optimizer.__module__]]
    before = {
        (owner, name): value.copy() if isinstance(value, OrderedDict) else value
        for owner in owners
        for name, value in vars(owner).items()
        if name.startswith("_global")
    }
    sys.meta_path.insert(0, alias)
    try:
        yield
    finally:
        sys.meta_path.remove(alias)
        _take_torch_modules()
        sys.modules.update(real)
        for (owner, name), value in before.items():
            if isinstance(value, OrderedDict):
                getattr(owner, name).clear()
                getattr(owner, name).update(value)
            else:
                setattr(owner, name, value)
        state.__init__()
        teachgrad.autograd.set_detect_anomaly(False)
        teachgrad.set_default_dtype(teachgrad.float32)


@contextlib.contextmanager
def _as_a_program():
    output = io.StringIO()
    with as_torch(), warnings.catch_warnings(record=True), contextlib.redirect_stdout(output):
        warnings.simplefilter("default")
        yield output


def output_of(path):
    with _as_a_program() as output:
        runpy.run_path(str(path), run_name="__main__")
    return output.getvalue()


def traced(path, **settings):
    """The script's trace and its output. If it raises, the trace ends in that error."""
    with _as_a_program() as output, contextlib.suppress(Exception, SystemExit):  # noqa: SIM117
        with teachgrad.record(**settings) as trace:
            runpy.run_path(str(path), run_name="__main__")
    trace.replay.header.title = Path(path).name
    trace.replay.wait_until_indexed()
    return trace, output.getvalue()


def recorded(path, **settings):
    return traced(path, **settings)[0].replay
