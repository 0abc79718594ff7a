"""teachgrad: PyTorch's autograd, small enough to read, with a trace of every hook that fires."""

from teachgrad._tensor import Tensor as Tensor  # first: it imports the core in the right order
from teachgrad._tensor import is_tensor as is_tensor

# isort: split
from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi
from typing import TYPE_CHECKING

from teachgrad import _lazy
from teachgrad import autograd as autograd
from teachgrad import cuda as cuda
from teachgrad import random as random
from teachgrad import return_types as return_types
from teachgrad import utils as utils
from teachgrad._errors import is_warn_always_enabled as is_warn_always_enabled
from teachgrad._errors import set_warn_always as set_warn_always
from teachgrad._functions import *
from teachgrad._tuning import *
from teachgrad.arrays import dtypes as _dtypes
from teachgrad.arrays.devices import device as device
from teachgrad.arrays.devices import get_default_device as get_default_device
from teachgrad.arrays.devices import set_default_device as set_default_device
from teachgrad.arrays.dtypes import dtype as dtype
from teachgrad.arrays.dtypes import get_default_dtype as get_default_dtype
from teachgrad.arrays.dtypes import set_default_dtype as set_default_dtype
from teachgrad.arrays.formats import channels_last as channels_last
from teachgrad.arrays.formats import channels_last_3d as channels_last_3d
from teachgrad.arrays.formats import contiguous_format as contiguous_format
from teachgrad.arrays.formats import layout as layout
from teachgrad.arrays.formats import memory_format as memory_format
from teachgrad.arrays.formats import preserve_format as preserve_format
from teachgrad.arrays.formats import strided as strided
from teachgrad.arrays.gpu import OutOfMemoryError as OutOfMemoryError
from teachgrad.arrays.limits import finfo as finfo
from teachgrad.arrays.limits import iinfo as iinfo
from teachgrad.arrays.shapes import Size as Size
from teachgrad.engine.anomaly import is_anomaly_check_nan_enabled as is_anomaly_check_nan_enabled
from teachgrad.engine.anomaly import is_anomaly_enabled as is_anomaly_enabled
from teachgrad.engine.anomaly import set_anomaly_enabled as set_anomaly_enabled
from teachgrad.engine.modes import enable_grad as enable_grad
from teachgrad.engine.modes import inference_mode as inference_mode
from teachgrad.engine.modes import is_grad_enabled as is_grad_enabled
from teachgrad.engine.modes import is_inference_mode_enabled as is_inference_mode_enabled
from teachgrad.engine.modes import no_grad as no_grad
from teachgrad.engine.modes import set_grad_enabled as set_grad_enabled
from teachgrad.operators.generator import Generator as Generator
from teachgrad.operators.generator import default_generator as default_generator
from teachgrad.random import get_rng_state as get_rng_state
from teachgrad.random import initial_seed as initial_seed
from teachgrad.random import manual_seed as manual_seed
from teachgrad.random import seed as seed
from teachgrad.random import set_rng_state as set_rng_state
from teachgrad.torch_version import __version__ as __version__

bool = _dtypes.bool_
uint8 = _dtypes.uint8
int8 = _dtypes.int8
int16 = short = _dtypes.int16
int32 = int = _dtypes.int32
int64 = long = _dtypes.int64
float16 = half = _dtypes.float16
float32 = float = _dtypes.float32
float64 = double = _dtypes.float64

newaxis = None

# These are loaded on first use.
_PACKAGES = """
    accelerator backends distributions linalg mps nn optim serialization testing version xpu
"""
_ALSO_IN_FUNCTIONAL = """
    adaptive_avg_pool1d avg_pool1d bilinear conv1d conv2d conv3d conv_transpose1d
    conv_transpose2d conv_transpose3d cosine_similarity group_norm layer_norm max_pool1d
    max_pool2d max_pool3d pairwise_distance pixel_shuffle pixel_unshuffle rms_norm
"""

if TYPE_CHECKING:
    from teachgrad import accelerator as accelerator
    from teachgrad import backends as backends
    from teachgrad import distributions as distributions
    from teachgrad import linalg as linalg
    from teachgrad import mps as mps
    from teachgrad import nn as nn
    from teachgrad import optim as optim
    from teachgrad import serialization as serialization
    from teachgrad import testing as testing
    from teachgrad import version as version
    from teachgrad import xpu as xpu
    from teachgrad.serialization import load as load
    from teachgrad.serialization import save as save
    from teachgrad.tracing import Trace as Trace
    from teachgrad.tracing import record as record
else:
    __getattr__, __dir__ = _lazy.on_first_use(
        __name__,
        {name: name for name in _PACKAGES.split()}
        | dict.fromkeys(_ALSO_IN_FUNCTIONAL.split(), "nn.functional")
        | {
            "load": "serialization",
            "save": "serialization",
            "Trace": "tracing",
            "record": "tracing",
        },
    )

_lazy.explain_missing_names(__name__, "autograd", "autograd.graph", "cuda")
