"""What programs written against an earlier release may use."""

import importlib
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import teachgrad
from teachgrad.debugger.course import source
from tests.oracle import pytorch
from tests.scripts import ROOT

HERE = Path(__file__).parent
MODULES = (HERE / "released_modules.txt").read_text().split()
SHOWN_IN_LESSONS = """
    engine.views:rebase engine.tensor_hooks:leave_hooks_behind engine.loop:run_backward
    nn.modules._backward_hooks:BackwardHooks.run_full_hooks operators.arithmetic:MulBackward0
    engine.op:Op.apply autograd.function:Function.apply engine.accumulate:AccumulateGrad._backward
    engine.loop:visit operators.copying:ToCopyBackward0 arrays.backend:xp
    nn.modules._call:HookedCall.run engine.accumulate:_accumulate engine.views:edge_of
"""


@pytest.mark.parametrize("name", MODULES)
def test_a_released_module_imports_as_one_of_todays(name):
    if name.startswith("teachgrad.pytorch"):
        pytorch()
    module = importlib.import_module(name)
    assert module is sys.modules[module.__name__]
    path = Path(module.__file__).relative_to(ROOT).with_suffix("")
    assert ".".join(path.parts).removesuffix(".__init__") == module.__name__  # loaded only once


def test_every_way_of_importing_finds_a_moved_module():
    from teachgrad.operators import powers
    from teachgrad.recording import events

    assert powers is teachgrad.core.operators.pointwise.powers
    assert events is importlib.import_module("teachgrad.debugger.trace.events")
    assert teachgrad.engine.loop is teachgrad.core.engine.loop
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("teachgrad.engine.nothing")


@pytest.mark.parametrize("name", SHOWN_IN_LESSONS.split())
def test_a_lesson_that_was_copied_out_finds_its_source(name):
    assert name.rpartition(":")[2].rpartition(".")[2] in source(name).text


def test_released_pickles_name_things_that_are_still_there():
    for name in (HERE / "released_pickled_names.txt").read_text().split():
        module, _, qualified = name.partition(":")
        assert callable(pickle.loads(f"\x80\x04c{module}\n{qualified}\n.".encode("latin1")))


def test_a_released_pickle_opens():
    tensor, layer, dtype, size = pickle.loads((HERE / "released.pickle").read_bytes())
    assert (tensor.tolist(), tensor.requires_grad) == ([[1, 3], [2, 4]], True)
    assert layer(tensor).tolist() == [[4.5], [6.5]]
    assert (dtype, size) == (teachgrad.float16, (2, 2))


def test_opening_a_trace_does_not_import_the_engine():
    sample = ROOT / "tests/debugger/trace/format_1.jsonl"
    code = f"import sys, teachgrad; t = teachgrad.Trace.load({str(sample)!r}); str(t); t.why(); "
    code += "print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "teachgrad.debugger.why" in loaded and not {"teachgrad.core", "numpy"} & set(loaded)
