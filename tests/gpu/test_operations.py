"""The whole table of operations gives on a GPU what it gives on the CPU."""

import contextlib
import re
import warnings

import pytest

import teachgrad
from teachgrad.core.errors import is_user_error
from tests.core.operators.cases import evaluate, gradients, load_cases, tracked_in, weights_for
from tests.oracle import assert_same, graph_of, plain

pytestmark = pytest.mark.gpu

# A case that makes tensors of its own needs the default device. The others run without it, so that
# a formula which forgets to follow its input's device is caught.
MAKES_TENSORS = re.compile(
    r"\bnn\.[A-Z]|torch\.(arange|as_tensor|asarray|empty|eye|full|linspace|logspace|normal|ones"
    r"|rand|randint|randn|randperm|scalar_tensor|tensor|tri[lu]_indices|zeros|empty_strided)\("
    r"|block_diag\(\)|fftfreq"
)
# These ask about the device, or put a tensor on the host. test_devices.py covers such things.
ABOUT_THE_HOST = re.compile(
    r"cpu|is_cuda|device|numpy\(|dlpack|frombuffer|np\.(as)?array\(\[?[cfi]|np\.exp|Tensor\b|\.type\(\)|repr\(|f'|str\("
    r"|nan\]\]\)\.arg(max|min)\(\)"  # of several NaNs, a GPU may pick any
    r"|pin_memory|typename|np\.stack|pack_padded_sequence\(.*lit\("
)
CASES = [case for case in load_cases() if not ABOUT_THE_HOST.search(case.source)]
CPU = teachgrad.device("cpu")


class On:
    """teachgrad, with the inputs of a case on one device."""

    def __init__(self, device):
        self._device = device

    def __getattr__(self, name):
        return getattr(teachgrad, name)

    def tensor(self, data, **options):
        return teachgrad.tensor(data, **{"device": self._device, **options})


def tensors_in(value):
    if isinstance(value, dict | tuple | list):
        items = value.values() if isinstance(value, dict) else value
        return [tensor for item in items for tensor in tensors_in(item)]
    return [value] if isinstance(value, teachgrad.Tensor) else []


def observe(case, device):
    """What the case gives, and every tensor in that."""
    engine = On(device)
    with device if MAKES_TENSORS.search(case.source) else contextlib.nullcontext():
        value, leaves = evaluate(engine, case)
    outputs = tracked_in(value)
    seen = {"value": value, "graph": [graph_of(output) for output in outputs]}
    if outputs and leaves:
        weights = weights_for(engine, outputs, 1)
        try:
            seen["first"] = gradients(engine, outputs, leaves, weights)
            weights = [weight.requires_grad_() for weight in weights]
            firsts = gradients(engine, outputs, leaves, weights, create_graph=True)
            seen["second"] = gradients(
                engine, firsts, leaves + weights, weights_for(engine, firsts, 2)
            )
        except RuntimeError as error:  # some have no derivative
            seen["error"] = str(error).splitlines()[0]
    return seen


def check(case, cuda):
    if "!" in case.marks:
        with pytest.raises(Exception) as expected:
            observe(case, CPU)
        with pytest.raises(expected.type) as found:
            observe(case, cuda)
        assert is_user_error(found.value) == is_user_error(expected.value)
        return
    expected, found = observe(case, CPU), observe(case, cuda)
    places = {tensor.device for tensor in tensors_in(found)}
    assert places <= ({cuda, CPU} if "pack" in case.source else {cuda})  # lengths stay on the host
    narrow = "f32(" in case.source or "float()" in case.source
    assert_same(plain(found), plain(expected), 1e-4 if narrow else None)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_agrees_with_the_cpu(case, cuda):
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", RuntimeWarning)
    check(case, cuda)


def test_unique_rows_wait_no_more_often_for_more_rows(traffic):
    def waits(count):
        rows = teachgrad.randint(3, (count, 4), device="cuda")
        traffic.clear()
        rows.unique(dim=0, return_inverse=True, return_counts=True)
        return traffic["synchronisation"]

    assert waits(200) == waits(2) == 1
