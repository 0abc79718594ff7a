"""The functions, classes and constants at the top of `torch`. `teachgrad` hands them out."""

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from teachgrad import autograd as autograd
from teachgrad import cuda as cuda
from teachgrad import random as random
from teachgrad import return_types as return_types
from teachgrad import utils as utils
from teachgrad._compat.tuning import *
from teachgrad.core.arrays import dtypes as _dtypes
from teachgrad.core.arrays.devices import device as device
from teachgrad.core.arrays.devices import get_default_device as get_default_device
from teachgrad.core.arrays.devices import set_default_device as set_default_device
from teachgrad.core.arrays.dtypes import dtype as dtype
from teachgrad.core.arrays.dtypes import get_default_dtype as get_default_dtype
from teachgrad.core.arrays.dtypes import set_default_dtype as set_default_dtype
from teachgrad.core.arrays.formats import channels_last as channels_last
from teachgrad.core.arrays.formats import channels_last_3d as channels_last_3d
from teachgrad.core.arrays.formats import contiguous_format as contiguous_format
from teachgrad.core.arrays.formats import layout as layout
from teachgrad.core.arrays.formats import memory_format as memory_format
from teachgrad.core.arrays.formats import preserve_format as preserve_format
from teachgrad.core.arrays.formats import strided as strided
from teachgrad.core.arrays.gpu import OutOfMemoryError as OutOfMemoryError
from teachgrad.core.arrays.limits import finfo as finfo
from teachgrad.core.arrays.limits import iinfo as iinfo
from teachgrad.core.arrays.shapes import Size as Size
from teachgrad.core.engine.anomaly import (
    is_anomaly_check_nan_enabled as is_anomaly_check_nan_enabled,
)
from teachgrad.core.engine.anomaly import is_anomaly_enabled as is_anomaly_enabled
from teachgrad.core.engine.anomaly import set_anomaly_enabled as set_anomaly_enabled
from teachgrad.core.engine.modes import enable_grad as enable_grad
from teachgrad.core.engine.modes import inference_mode as inference_mode
from teachgrad.core.engine.modes import is_grad_enabled as is_grad_enabled
from teachgrad.core.engine.modes import is_inference_mode_enabled as is_inference_mode_enabled
from teachgrad.core.engine.modes import no_grad as no_grad
from teachgrad.core.engine.modes import set_grad_enabled as set_grad_enabled
from teachgrad.core.errors import is_warn_always_enabled as is_warn_always_enabled
from teachgrad.core.errors import set_warn_always as set_warn_always
from teachgrad.core.functions import *
from teachgrad.core.operators.creation.generator import Generator as Generator
from teachgrad.core.operators.creation.generator import default_generator as default_generator
from teachgrad.core.tensor import Tensor as Tensor
from teachgrad.core.tensor import is_tensor as is_tensor
from teachgrad.random import get_rng_state as get_rng_state
from teachgrad.random import initial_seed as initial_seed
from teachgrad.random import manual_seed as manual_seed
from teachgrad.random import seed as seed
from teachgrad.random import set_rng_state as set_rng_state

bool = _dtypes.bool_
uint8 = _dtypes.uint8
int8 = _dtypes.int8
int16 = short = _dtypes.int16
int32 = int = _dtypes.int32
int64 = long = _dtypes.int64
float16 = half = _dtypes.float16
bfloat16 = _dtypes.bfloat16
float32 = float = _dtypes.float32
float64 = double = _dtypes.float64
complex64 = cfloat = _dtypes.complex64
complex128 = cdouble = _dtypes.complex128

newaxis = None
