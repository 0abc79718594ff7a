"""The small namespaces that programs touch in passing, and what `import teachgrad` loads."""

import subprocess
import sys
import warnings

import pytest

import teachgrad
from tests.oracle import agree, namespace


def test_rare_parts_load_on_first_use():
    program = """
import sys, teachgrad
parts = "serialization", "testing", "backends", "accelerator", "utils.data"
assert not [part for part in parts if f"teachgrad.{part}" in sys.modules]
assert "save" in dir(teachgrad) and not hasattr(teachgrad.utils, "nothing")
from teachgrad import save, testing
teachgrad.utils.data.DataLoader, teachgrad.backends.cudnn, teachgrad.accelerator.is_available()
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_every_listed_name_exists():
    assert all(hasattr(teachgrad, name) for name in dir(teachgrad))


@pytest.mark.pytorch
def test_layer_functions_at_the_top_level():
    def program(torch):
        x = torch.randn(1, 2, 4, 4)
        pooled = torch.max_pool2d(torch.conv2d(x, torch.randn(3, 2, 1, 1)), 2)
        return torch.layer_norm(pooled, (2, 2)), torch.cosine_similarity(x, x + 1, dim=-1)

    agree(program)


def test_looking_for_a_device():
    found = teachgrad.backends.mps, teachgrad.mps, teachgrad.xpu, teachgrad.backends.cudnn
    assert not any(each.is_available() for each in found)
    assert teachgrad.accelerator.is_available() == teachgrad.cuda.is_available()
    assert (teachgrad.accelerator.current_accelerator() is None) != teachgrad.cuda.is_available()


@pytest.mark.pytorch
def test_switches_are_remembered():
    def program(torch):
        def read():
            return (
                torch.are_deterministic_algorithms_enabled(),
                torch.is_deterministic_algorithms_warn_only_enabled(),
                torch.get_float32_matmul_precision(),
                torch.autograd.is_multithreading_enabled(),
            )

        torch.set_num_threads(1)
        torch.use_deterministic_algorithms(True, warn_only=True)
        torch.set_float32_matmul_precision("high")
        with torch.autograd.set_multithreading_enabled(False):
            changed = read()
        torch.use_deterministic_algorithms(False)
        torch.set_float32_matmul_precision("highest")
        return changed, read(), torch.get_num_threads()

    agree(program)


def test_some_warnings_come_once_unless_asked():
    tracked = teachgrad.ones(1, requires_grad=True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        float(tracked)
        caught.clear()
        float(tracked)
        teachgrad.set_warn_always(True)
        float(tracked)
        teachgrad.set_warn_always(False)
    assert len(caught) == 1


@pytest.mark.pytorch
@pytest.mark.parametrize(
    "arguments",
    [
        "t([1.0, 2]), t([1.0, 2 + 1e-6])",
        "t([1.0, 2]), t([1.0, 2.1])",
        "t([1.0, 2]), t([1.0, 2.1]), rtol=0.1, atol=0",
        "t(1.0), t(1.0), rtol=0.1",
        "t(1.0), t(2.0), msg='mine'",
        "t([1.0]), t([[1.0]])",
        "t([1.0]), t([1.0]).double()",
        "t([1.0]), t([1]), check_dtype=False",
        "t([2**60]), t([2**60 + 1])",
        "t([True]), t([False])",
        "t([nan]), t([nan])",
        "t([nan, inf]), t([nan, inf]), equal_nan=True",
        "t([inf]), t([-inf])",
        "torch.ones(2, 2).t(), torch.ones(2, 2), check_stride=True",
        "nn.Parameter(t(1.0)), t(1.0)",
        "nn.Parameter(t(1.0)), t(1.0), allow_subclasses=False",
        "t([]), t([])",
        "1.0, 1 + 1e-9",
        "1, 1.0, check_dtype=False",
        "1, 2",
        "t(1.0), 1.0",
        "'a', 'a'",
        "np.ones(2), np.ones(2)",
        "np.ones(2), torch.ones(2).double()",
        "{'a': [t(1), None]}, {'a': (t(1), None)}",
        "{'a': [t(1)]}, {'a': [t(2)]}",
        "{'a': 1}, {'b': 1}",
        "[1], [1, 2]",
    ],
)
def test_assert_close(arguments):
    def program(torch):
        try:
            eval(f"torch.testing.assert_close({arguments})", namespace(torch), {"t": torch.tensor})
        except (AssertionError, TypeError, ValueError) as error:
            return type(error).__name__, str(error)[:20]
        return "close"

    agree(program)
