"""teachgrad: PyTorch's autograd, small enough to read, with a trace of every hook that fires.

`core/` is the engine, `debugger/` records and shows its runs, and `_compat/` keeps old programs
working. Every other public name here is PyTorch's. Each is loaded on first use, so that opening a
trace does not import the engine.
"""

import sys as _sys
from typing import TYPE_CHECKING

from teachgrad._compat import lazy as _lazy_names
from teachgrad._compat.moved import MovedModules as _MovedModules

_sys.meta_path.insert(0, _MovedModules())

_ALSO_IN_FUNCTIONAL = """
    adaptive_avg_pool1d avg_pool1d bilinear conv1d conv2d conv3d conv_transpose1d
    conv_transpose2d conv_transpose3d cosine_similarity group_norm layer_norm max_pool1d
    max_pool2d max_pool3d pairwise_distance pixel_shuffle pixel_unshuffle rms_norm
"""
_ABOUT_AUTOCAST = """
    autocast clear_autocast_cache get_autocast_cpu_dtype get_autocast_dtype get_autocast_gpu_dtype
    is_autocast_cache_enabled is_autocast_cpu_enabled is_autocast_enabled
    set_autocast_cache_enabled set_autocast_dtype set_autocast_enabled
"""


def _load_namespace() -> None:
    from teachgrad import _namespace

    public = {name: value for name, value in vars(_namespace).items() if name[0] != "_"}
    for name, value in (public | {"__all__": [*public]}).items():
        globals().setdefault(name, value)


if TYPE_CHECKING:
    from teachgrad import accelerator as accelerator
    from teachgrad import amp as amp
    from teachgrad import backends as backends
    from teachgrad import distributions as distributions
    from teachgrad import fft as fft
    from teachgrad import func as func
    from teachgrad import linalg as linalg
    from teachgrad import mps as mps
    from teachgrad import nn as nn
    from teachgrad import optim as optim
    from teachgrad import serialization as serialization
    from teachgrad import testing as testing
    from teachgrad import version as version
    from teachgrad import xpu as xpu
    from teachgrad._namespace import *
    from teachgrad.amp import autocast as autocast
    from teachgrad.debugger.live.function import Run as Run
    from teachgrad.debugger.tracing import Trace as Trace
    from teachgrad.debugger.tracing import record as record
    from teachgrad.func import vmap as vmap
    from teachgrad.serialization import load as load
    from teachgrad.serialization import save as save
    from teachgrad.torch_version import __version__ as __version__
else:
    __getattr__, __dir__ = _lazy_names.on_first_use(
        __name__,
        dict.fromkeys(_ALSO_IN_FUNCTIONAL.split(), "nn.functional")
        | dict.fromkeys(_ABOUT_AUTOCAST.split(), "amp.autocast_mode")
        | {"GradScaler": "amp"}
        | dict.fromkeys(("load", "save"), "serialization")
        | dict.fromkeys(("Trace", "record"), "debugger.tracing")
        | {"Run": "debugger.live.function", "vmap": "func"}
        | {"__version__": "torch_version"},
        _load_namespace,
    )
