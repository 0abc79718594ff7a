"""Finding CuPy, which is optional, and running a kernel on one of its GPUs."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, TypeVar

from teachgrad.core.arrays.backend import quietly
from teachgrad.core.errors import user_error

T = TypeVar("T")

# None until the program first uses a GPU. While it is, no operation has to look at devices.
cupy: Any = None

_INSTALL = "`pip install 'teachgrad[cuda12]'` or `'teachgrad[cuda13]'`, as `nvidia-smi` says"


class OutOfMemoryError(RuntimeError):
    """A GPU has no room for a tensor. Those that it already holds are unharmed."""


@functools.cache
def survey() -> tuple[int, str]:
    """How many GPUs there are and, if there is none, why."""
    try:
        library = importlib.import_module("cupy")
    except ImportError as error:
        if error.name == "cupy":
            return 0, "CuPy is not installed"
        return 0, f"CuPy is installed but cannot be imported ({' '.join(str(error).split()):.200})"
    try:
        count: int = library.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        if "Driver" in str(error):
            return 0, "Found no NVIDIA driver on your system, or one too old for this CuPy"
        if "NoDevice" not in str(error):
            return 0, f"the NVIDIA driver reports {error}"
        count = 0
    return count, "" if count else "No CUDA GPUs are available to this process"


def library() -> Any:
    """CuPy, once it is sure to have a GPU."""
    global cupy
    if cupy is None:
        count, obstacle = survey()
        if not count:
            raise user_error(
                RuntimeError,
                f"CUDA is not available: {obstacle}.",
                fix=f"on a machine with an NVIDIA GPU and its driver, {_INSTALL}. To run anywhere, "
                "choose the device with `'cuda' if torch.cuda.is_available() else 'cpu'`.",
            )
        cupy = importlib.import_module("cupy")
    return cupy


def checked_index(index: int | None) -> int:
    """`index` if there is such a GPU. None stands for the current one."""
    runtime, (count, _) = library().cuda.runtime, survey()
    if index is not None and not 0 <= index < count:
        raise user_error(
            RuntimeError,
            f"CUDA error: invalid device ordinal {index}. The last GPU here is cuda:{count - 1}.",
        )
    return runtime.getDevice() if index is None else index


def run(index: int, kernel: Callable[..., T], *args: Any) -> T:
    """CuPy allocates and computes on the current GPU, wherever the operands are."""
    try:
        if cupy.cuda.runtime.getDevice() == index:
            return quietly(kernel, *args)
        with cupy.cuda.Device(index):
            return quietly(kernel, *args)
    except MemoryError as error:
        cause = str(error)  # only the text is kept: the traceback holds the kernel's temporaries
    raise user_error(
        OutOfMemoryError,
        f"CUDA out of memory on cuda:{index}. {cause}",
        fix="use a smaller batch, evaluate under `torch.no_grad()`, and keep `loss.item()` rather "
        "than `loss`, which holds its whole graph.",
    )
