"""What is shown for an edge, evaluated, is what was sent along it, over the table of operations."""

import contextlib
import functools
import re
from collections import defaultdict
from unittest import mock

import numpy as np
import pytest

import teachgrad
from teachgrad.autograd import forward_ad
from teachgrad.debugger.chain_rule import work, work_tangent
from teachgrad.debugger.chain_rule.table import entry_for
from teachgrad.debugger.views.worked import is_worked_at
from tests.core.operators.cases import (
    Inputs,
    evaluate,
    gradients,
    load_cases,
    tracked_in,
    weights_for,
)
from tests.debugger.chain_rule.evaluating import InWords, NotRecorded, array_of, read, value_of
from tests.oracle import graph_of, pytorch

pytestmark = pytest.mark.filterwarnings("ignore")

PARTS = 8
MAX_ELEMENTS = 5000
SETTINGS = {"max_elements": MAX_ELEMENTS, "sources": False}
COMPLEX = re.compile(r"\bz\(|\dj|complex|polar|cfloat|cdouble|fft\.\w*fft[2n]?\(")  # not worked
CASES = [c for c in load_cases() if "!" not in c.marks and not COMPLEX.search(c.source)]
TOLERANCES = {"float64": 1e-7, "float32": 2e-3, "float16": 5e-2}


def recorded(engine, case):
    """A first and a second derivative."""
    with teachgrad.record(engine=engine.__name__, **SETTINGS) as trace:
        value, leaves = evaluate(engine, case)
        outputs = tracked_in(value)
        for order in range(2 * bool(leaves)):
            with contextlib.suppress(RuntimeError):  # some operations have no such derivative
                weights = weights_for(engine, outputs, order)
                outputs = gradients(engine, outputs, leaves, weights, create_graph=not order)
    return trace.replay


def faults_forwards(engine, case):
    """Each leaf is made a dual number, whose tangent is random."""
    with (
        teachgrad.record(**SETTINGS) as trace,
        forward_ad.dual_level(),
        mock.patch.object(Inputs, "_leaf", dual),
        contextlib.suppress(RuntimeError, TypeError),  # some operations have no tangent
    ):
        evaluate(engine, case)
    for moment in trace.replay.moments():
        worked = work_tangent(moment)
        if worked and worked.rule.term and (fault := fault_of(worked.rule, case, engine)):
            yield moment.event.name, f"{fault}: {worked.rule.formula} | {case}"


def dual(inputs, array):
    primal = teachgrad.tensor(np.asarray(array))
    inputs.leaves.append(forward_ad.make_dual(primal, teachgrad.rand_like(primal)))
    return inputs.leaves[-1]


def faults_in(engine, case):
    for moment in filter(is_worked_at, recorded(engine, case).moments()):
        working = work(moment, in_full=True)
        name = working.node.event.name
        for edge in working.edges:
            if edge.sent is not None and (fault := fault_of(edge, case, engine)):
                yield name, f"{fault}: {edge.formula} | {edge.worked} | {case}"


def fault_of(edge, case, engine):
    if edge.term is None:
        return "no formula" if engine is teachgrad else ""
    if edge.sent.elements == [] or getattr(edge.term, "function", "") == "words":
        return ""
    if "picked by" in edge.formula and re.search(r":|\.\.\.|None|slice|byte", case.source):
        return ""  # the trace does not say which dims were indexed, and neither does the formula
    if "enable_gqa" in case.source:
        return ""  # the note, and not the formula, says that shared heads add up
    for line in edge.worked, edge.example.rpartition(": ")[2]:
        left, equals, right = line.rpartition(" = ")
        is_plain = equals and not re.search(r"[\[…@ᵀ]|summed|copied|reshaped|dims?\b|onehot", left)
        if is_plain and read(left) != pytest.approx(read(right), 3e-2, 1e-6, nan_ok=True):
            return f"false equation {line}"
    try:
        sent, shown = array_of(edge.sent), np.asarray(value_of(edge.term), float)
    except (InWords, np.linalg.LinAlgError):
        return ""
    except NotRecorded:
        values = [edge.sent, *(value for _, value in edge.operands)]
        is_large = any(np.prod(value.shape) > MAX_ELEMENTS for value in values)
        return "not recorded" if engine is teachgrad and not is_large else ""
    if "~" in case.marks:  # at a kink or a pole, the engine's choice may differ, and is pointed out
        return ""
    if shown.size != sent.size and shown.any():
        return f"shape {shown.shape}"
    shown = shown.reshape(sent.shape) if shown.size == sent.size else np.zeros(sent.shape)
    dtypes = [edge.sent.dtype, *(value.dtype for _, value in edge.operands)]
    tolerance = max(TOLERANCES.get(each, 0) for each in dtypes)
    is_defined = np.isfinite(shown)  # elsewhere the engine takes a limit
    if not np.allclose(shown[is_defined], sent[is_defined], tolerance, tolerance):
        return "differs"
    return ""


def assert_all_hold(engine, cases, find=faults_in):
    faults = defaultdict(list)
    for case in cases:
        for name, fault in find(engine, case):
            faults[name].append(fault)
    assert not faults, "\n".join(f"{name} ×{len(all)}: {all[0]}" for name, all in faults.items())


def _simplest_first(case):
    is_degenerate = bool(re.search(r"[(, ]0[,)]|\(\)", case.source))  # empty, or a scalar
    return "~" in case.marks, "call(" in case.source, is_degenerate, len(case.source)


@functools.cache
def first_case_by_node():
    found = {}
    for case in sorted(CASES, key=_simplest_first):
        for tensor in tracked_in(evaluate(teachgrad, case)[0]):
            for line in graph_of(tensor):
                found.setdefault(line.partition(" ")[0], case)
    return found


def test_every_node_of_the_table_of_operations_has_a_formula():
    never_run = ("AccumulateGrad", "NotImplemented", "Unique")
    names = [name for name in first_case_by_node() if not name.startswith(never_run)]
    assert len(names) > 250
    assert [name for name in names if entry_for(name) is None] == []


@pytest.mark.parametrize("part", range(PARTS))
def test_one_case_for_each_node(part):
    assert_all_hold(teachgrad, list(dict.fromkeys(first_case_by_node().values()))[part::PARTS])


@pytest.mark.parametrize("part", range(PARTS))
def test_one_tangent_for_each_node(part):
    cases = list(dict.fromkeys(first_case_by_node().values()))
    assert_all_hold(teachgrad, cases[part::PARTS], faults_forwards)


@pytest.mark.slow
@pytest.mark.parametrize("find", [faults_in, faults_forwards])
@pytest.mark.parametrize("part", range(PARTS))
def test_every_case(part, find):
    assert_all_hold(teachgrad, CASES[part::PARTS], find)


@pytest.mark.slow
@pytest.mark.pytorch
@pytest.mark.parametrize("part", range(PARTS))
def test_every_case_on_pytorch(part):
    assert_all_hold(pytorch(), CASES[part::PARTS])
