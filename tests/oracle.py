"""Real PyTorch as the judge. Both engines live in one process, each under its own name."""

import importlib
import warnings

import numpy as np
import pytest

import teachgrad

TOLERANCES = {
    "torch.float64": 1e-8,
    "torch.complex128": 1e-8,
    "torch.float16": 1e-2,
    "torch.bfloat16": 6e-2,
}


def pytorch():
    """The real thing, or a skipped test."""
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)
    return torch


def plain(value):
    """`value` with each tensor as (dtype, shape, requires_grad, elements), for either engine."""
    if hasattr(value, "requires_grad") and hasattr(value, "tolist"):
        unallocated = getattr(value, "_is_zerotensor", lambda: False)()  # some of PyTorch's zeros
        elements = np.zeros(tuple(value.shape)) if unallocated else np.array(value.tolist())
        return (str(value.dtype), tuple(value.shape), value.requires_grad, elements)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value if isinstance(value, bool | int | float | str | None) else repr(value)


def assert_same(ours, theirs, tolerance=None):
    """Compare two results of `plain`."""
    assert type(ours) is type(theirs), (ours, theirs)
    if isinstance(theirs, tuple):
        assert ours[:3] == theirs[:3]
        tolerance = tolerance or TOLERANCES.get(theirs[0], 1e-4)
        np.testing.assert_allclose(ours[3], theirs[3], rtol=tolerance, atol=tolerance / 10)
    elif isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_same(list(ours.values()), list(theirs.values()), tolerance)
    elif isinstance(theirs, list):
        assert len(ours) == len(theirs), (ours, theirs)
        for our_item, their_item in zip(ours, theirs, strict=True):
            assert_same(our_item, their_item, tolerance)
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=tolerance or 1e-4, abs=1e-6, nan_ok=True)
    else:
        assert ours == theirs


def agree(program, tolerance=None):
    """Run `program(torch)` on both engines from the same seed. It must return the same."""
    results = []
    for engine in (teachgrad, pytorch()):
        engine.manual_seed(0)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results.append(plain(program(engine)))
    assert results[1] is not None, "the program returned nothing to compare"
    assert_same(*results, tolerance)


def graph_of(tensor):
    """The nodes behind `tensor`, breadth first, as `Name -> [(position of node, output), …]`."""
    nodes = [] if tensor.grad_fn is None else [tensor.grad_fn]
    lines = []
    for node in nodes:
        edges = []
        for target, output_nr in node.next_functions:
            if target is not None and target not in nodes:
                nodes.append(target)
            edges.append((None if target is None else nodes.index(target), output_nr))
        lines.append(f"{type(node).__name__} -> {edges}")
    return lines


def namespace(engine):
    """The names that an expression in a test's table may use."""
    names = {"torch": engine, "np": np, "S": np.s_, "inf": np.inf, "nan": np.nan}
    for short, module in ("nn", "nn"), ("F", "nn.functional"), ("optim", "optim"):
        names[short] = importlib.import_module(f"{engine.__name__}.{module}")
    return names
