"""Every case once more with complex inputs, and once with bfloat16, against PyTorch."""

import re
import warnings

import numpy as np
import pytest

import teachgrad
from tests.core.operators.cases import (
    Inputs,
    evaluate,
    gradients,
    load_cases,
    tracked_in,
    weights_for,
)
from tests.oracle import assert_same, plain, pytorch

pytestmark = pytest.mark.pytorch

# These choose types of their own, or are about kinks, extremes and errors.
OWN_TYPES = re.compile(r"f32\(|float|double|half|dtype|\bz\(|\dj|big\(|numpy|np\.|nan|inf|ties\(")
CASES = [
    case
    for case in load_cases()
    if not set(case.marks) & set("!~")
    and re.search(r"\b(f|c|nc|pos|unit|prob)\(", case.source)
    and not OWN_TYPES.search(case.source)
]


class Converted(Inputs):
    """Gives every floating input of a case another dtype."""

    def _tensor(self, array):
        array = np.asarray(array)
        return self._convert(array) if array.dtype.kind == "f" else super()._tensor(array)

    def call(self, module, *args, **kwargs):
        module.double = lambda: module.to(self._convert(np.zeros(1)).dtype)
        return super().call(module, *args, **kwargs)


class Complex(Converted):
    def _convert(self, array):
        return self._engine.tensor(np.asarray(array + 1j * self._signed(array.shape)))


class BFloat16(Converted):
    def _convert(self, array):
        return self._engine.tensor(array).bfloat16()


def observe(engine, case, kind):
    value, leaves = evaluate(engine, case, kind=kind)
    seen, outputs = {"value": plain(value)}, tracked_in(value)
    if outputs and leaves:
        weights = weights_for(engine, outputs, 1)
        seen["first"] = plain([g.detach() for g in gradients(engine, outputs, leaves, weights)])
        if kind is Complex:
            weights = [weight.requires_grad_() for weight in weights]
            firsts = gradients(engine, outputs, leaves, weights, create_graph=True)
            seconds = gradients(engine, firsts, leaves + weights, weights_for(engine, firsts, 2))
            seen["second"] = plain([second.detach() for second in seconds])
    return seen


def in_pytorch(case, kind):
    """None if PyTorch does not take such inputs."""
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", RuntimeWarning)
    try:
        return observe(pytorch(), case, kind)
    except (RuntimeError, TypeError, ValueError, AssertionError):
        return None


def marked(cases):
    """Every eighth is among the quick tests."""
    return [pytest.param(c, marks=[pytest.mark.slow] * (at % 8 > 0)) for at, c in enumerate(cases)]


# PyTorch takes complex numbers in these, and teachgrad refuses them.
REFUSED = re.compile(
    r"logaddexp|sumexp"
    r"|_mean|corrcoef|reduce|bincount|silu|SiLU|Norm|avg_pool|'area'|\(0, ?[23]"
)
# PyTorch refuses these, and teachgrad's result is the plain extension of the real one.
EXTENDED = re.compile(
    r"nn\.grad|[bB]ilinear\(|F\.embedding\(|abs_|asinh_|dist\(|cond\(|slice_scatter"
)


# These need a Hermitian matrix or its factor, and have complex cases of their own.
HERMITIAN = re.compile(r"cholesky_ex|cholesky_inverse|hermitian")
COMPLEX_CASES = [case for case in CASES if not HERMITIAN.search(case.source)]


@pytest.mark.parametrize("case", marked(COMPLEX_CASES), ids=str)
def test_complex(case):
    theirs = in_pytorch(case, Complex)
    if theirs is None and EXTENDED.search(case.source):
        return
    if theirs is None or REFUSED.search(case.source):
        try:
            ours = observe(teachgrad, case, Complex)
        except (RuntimeError, TypeError, ValueError, AssertionError):
            return
        assert theirs is not None, "PyTorch refuses this"
    else:
        ours = observe(teachgrad, case, Complex)
    assert_same(ours, theirs)


# A position or a variance that is rounded to 8 bits moves these by more than the tolerance.
ILL_CONDITIONED = re.compile(r"grid_sample|Transformer")


def tensors_in(seen):
    if isinstance(seen, dict | list):
        items = seen.values() if isinstance(seen, dict) else seen
        return [tensor for item in items for tensor in tensors_in(item)]
    return [seen] if isinstance(seen, tuple) else []


@pytest.mark.parametrize("case", marked(CASES), ids=str)
def test_bfloat16(case):
    theirs = in_pytorch(case, BFloat16)
    if theirs is None or "matrix_exp" in case.source:  # which teachgrad refuses
        return
    ours = observe(teachgrad, case, BFloat16)
    for found, wanted in zip(tensors_in(ours), tensors_in(theirs), strict=True):
        assert found[:3] == wanted[:3]
        if not ILL_CONDITIONED.search(case.source):
            largest = np.abs(np.nan_to_num(wanted[3].astype(float))).max(initial=1)
            np.testing.assert_allclose(found[3], wanted[3], atol=0.06 * largest)
