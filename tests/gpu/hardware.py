"""Choosing between a real GPU and the stand-in."""

import contextlib
import sys

import pytest

from teachgrad.core.arrays import gpu
from tests.gpu import standin

STANDIN = standin.modules()


def description():
    count, obstacle = gpu.survey()
    if not count:
        return f"the stand-in for CuPy, and no GPU ({obstacle})"
    cupy = sys.modules["cupy"]
    name = cupy.cuda.runtime.getDeviceProperties(count - 1)["name"].decode()
    return f"{name}, with CuPy {cupy.__version__}"


@contextlib.contextmanager
def cupy_replaced(modules):
    """teachgrad looks for CuPy afresh, finds `modules`, and afterwards forgets them."""
    with pytest.MonkeyPatch.context() as patch:
        for name, module in modules.items():
            patch.setitem(sys.modules, name, module)
        patch.setattr(gpu, "cupy", None)
        gpu.survey.cache_clear()
        try:
            yield
        finally:
            gpu.survey.cache_clear()
