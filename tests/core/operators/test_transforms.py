"""Every case in forward mode and under vmap, against plain backward and a plain loop."""

import re
import zlib

import numpy as np
import pytest

import teachgrad
from teachgrad.autograd import forward_ad
from teachgrad.func import functional_call, vjp, vmap
from teachgrad.utils._pytree import tree_leaves
from tests.core.operators.cases import (
    Inputs,
    evaluate,
    gradients,
    load_cases,
    tracked_in,
    weights_for,
)
from tests.oracle import namespace

pytestmark = pytest.mark.filterwarnings("ignore")

# These make a leaf of their own, read values, or are about one tensor's memory.
NOT_A_FUNCTION = re.compile(r"requires_grad|set_\(|resize_|\.data\b|backward\(|detach_")
# These need fused attention, which forward mode does not use.
ONLY_FUSED = re.compile(r"attention\(.*(\.view\(|, c\(3, 3\), is_causal)")
CASES = [c for c in load_cases() if "!" not in c.marks and not NOT_A_FUNCTION.search(c.source)]
CASES = [case for case in CASES if not ONLY_FUSED.search(case.source)]
# PyTorch's vmap too refuses to read values, and to write a batch into a tensor that has none.
REFUSAL = "vmap: (It looks like|We do not support|inplace arithmetic)"
MAY_BE_REFUSED = re.compile(
    r"_\(|put\(|Norm|_norm|_sequence|rrelu|RReLU|linear\(|attention|cov\(|corrcoef|cholesky_ex"
)
# As in PyTorch, backward is not their exact derivative; or there is none, and both give NaN.
DIFFERS_BY_DESIGN = re.compile(r"embedding|Embedding|spectral_norm|cosine_sim|\(0|lit\(|nan|inf")


class StandIns(Inputs):
    """Gives a case these tensors in place of its leaves."""

    def _leaf(self, array):
        self.leaves.append(self.stand_ins[len(self.leaves)])
        return self.leaves[-1]

    def call(self, module, *args, **kwargs):
        named = module.double().named_parameters()
        parameters = {name: self._leaf(self._signed(tuple(each.shape))) for name, each in named}
        output = functional_call(module, parameters, args, kwargs)
        return [output, list(module.state_dict()), dict(module.named_buffers())]


def evaluate_with(case, stand_ins):
    inputs = StandIns(teachgrad, np.random.default_rng([0, zlib.crc32(case.source.encode())]))
    inputs.stand_ins = stand_ins
    names = {name: getattr(inputs, name) for name in vars(Inputs) if not name.startswith("_")}
    teachgrad.manual_seed(0)
    return eval(case.source, namespace(teachgrad) | names)


def as_function(case):
    """The case as a function of its leaves, and those. It has no leaves if it has no derivative."""
    value, leaves = evaluate(teachgrad, case)
    tracked = [getattr(each, "requires_grad", False) for each in tree_leaves(value)]
    outputs = tracked_in(value)
    try:
        gradients(teachgrad, outputs, leaves, weights_for(teachgrad, outputs, 0))
    except (RuntimeError, NotImplementedError):
        return None, []

    def function(*stand_ins):
        values = tree_leaves(evaluate_with(case, stand_ins))
        return [each for each, is_tracked in zip(values, tracked, strict=True) if is_tracked]

    return function, [leaf.detach() for leaf in leaves] if outputs else []


def dot(left, right):
    pairs = zip(left, right, strict=True)
    return sum((a.cdouble().conj() * b.cdouble()).sum().item().real for a, b in pairs)


def tolerance_of(tensors):
    return {8: 1e-7, 4: 1e-3, 2: 3e-2}[min(each.dtype.to_real().itemsize for each in tensors)]


def assert_close(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        tolerance = tolerance_of([*found])
        np.testing.assert_allclose(ours.tolist(), theirs.tolist(), tolerance, tolerance)


def check_forward_mode(case, function, leaves):
    """`weights · (J tangents)` is `(weights J) · tangents`."""
    tangents = weights_for(teachgrad, leaves, 3)
    with forward_ad.dual_level():
        duals = function(*map(forward_ad.make_dual, leaves, tangents))
        outputs, found = zip(*map(forward_ad.unpack_dual, duals), strict=True)
    found = [y * 0 if t is None else t for y, t in zip(outputs, found, strict=True)]
    assert [(t.shape, t.dtype) for t in found] == [(y.shape, y.dtype) for y in outputs]
    weights = weights_for(teachgrad, outputs, 4)
    own = [leaf.detach().requires_grad_() for leaf in leaves]
    expected = dot(gradients(teachgrad, function(*own), own, weights), tangents)
    if "~" not in case.marks or not DIFFERS_BY_DESIGN.search(case.source):
        tolerance = tolerance_of([*leaves, *outputs])
        assert dot(weights, found) == pytest.approx(
            expected, rel=tolerance, abs=tolerance, nan_ok=True
        )


def with_gradients(function):
    def both(*leaves):
        outputs, pull_back = vjp(function, *leaves)
        return [*outputs, *pull_back(weights_for(teachgrad, outputs, 5))]

    return both


def check_vmap(case, function, leaves, in_dims):
    pairs = zip(leaves, in_dims, strict=True)
    examples = [leaves, [leaf if dim is None else leaf * 0.9 for leaf, dim in pairs]]
    expected = map(teachgrad.stack, zip(*[function(*each) for each in examples], strict=True))
    batches = [
        first if dim is None else teachgrad.stack([first, second], dim)
        for first, second, dim in zip(*examples, in_dims, strict=True)
    ]
    try:
        found = vmap(function, tuple(in_dims), randomness="same")(*batches)
    except RuntimeError as error:
        if not (re.match(REFUSAL, str(error)) and MAY_BE_REFUSED.search(case.source)):
            raise
    else:
        assert_close(found, expected)


# Every eighth is among the quick tests.
@pytest.mark.parametrize(
    "case",
    [pytest.param(case, marks=[pytest.mark.slow] * (at % 8 > 0)) for at, case in enumerate(CASES)],
    ids=str,
)
def test_agrees_under_each_transform(case):
    function, leaves = as_function(case)
    if not leaves:
        return
    check_forward_mode(case, function, leaves)
    both = with_gradients(function)
    check_vmap(case, both, leaves, [0] * len(leaves))
    if len(leaves) > 1:
        check_vmap(case, both, leaves, [0] + [None] * (len(leaves) - 1))
        check_vmap(case, both, leaves, [None] * (len(leaves) - 1) + [0])
