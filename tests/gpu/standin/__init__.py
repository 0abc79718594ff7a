"""A strict stand-in for CuPy, in host memory. It checks device plumbing, and no CUDA numerics.

It has two devices. It offers only what names.py lists, refuses what CuPy refuses, fails loudly
where CuPy would be silently different from NumPy, and counts transfers and synchronisations.
"""

import math
from types import ModuleType, SimpleNamespace

import numpy as np

from tests.gpu.standin import linalg, machine, names
from tests.gpu.standin.array import ndarray, on_host, routine, ufunc, upload


def asarray(a, dtype=None, order=None):
    if not isinstance(a, ndarray):
        return upload(np.array(a, dtype, order=order or "K"))
    on_host(a)  # CuPy would quietly copy it to the current device
    return a.astype(a.dtype if dtype is None else dtype, order or "K", copy=False)


def ascontiguousarray(a, dtype=None):
    return asarray(on_host(a, keep=True), dtype, "C").reshape(a.shape or 1)


def asnumpy(a):
    return a.get() if isinstance(a, ndarray) else np.asarray(a)


def as_strided(x, shape=None, strides=None):
    """CuPy builds a new array on the same pointer, and so the result has no `base`."""
    return ndarray(np.lib.stride_tricks.as_strided(x._data, shape, strides), x._block)


def _module(name, **members):
    module = ModuleType(name)
    vars(module).update(members)
    return module


def _special(name):
    one_by_one = np.vectorize(getattr(math, name), otypes=[float])
    return routine(name, lambda x: one_by_one(x).astype(np.promote_types(x.dtype, "f")), "")


def modules():
    """What to put in `sys.modules`."""
    cupy = _module(
        "cupy",
        **{name: ufunc(name) for name in names.UFUNCS},
        **{name: routine(name, getattr(np, name), kw) for name, kw in names.FUNCTIONS.items()},
        __version__="14.0.0",
        fft=SimpleNamespace(
            **{name: routine(name, getattr(np.fft, name), "s axes norm") for name in names.FFT}
        ),
        ndarray=ndarray,
        asarray=asarray,
        ascontiguousarray=ascontiguousarray,
        asnumpy=asnumpy,
        get_default_memory_pool=lambda: machine.Pool(),
        lib=SimpleNamespace(stride_tricks=SimpleNamespace(as_strided=as_strided)),
        linalg=SimpleNamespace(**{name: linalg.function(name) for name in names.LINALG}),
        cuda=SimpleNamespace(
            Device=machine.Device,
            Event=machine.Event,
            get_elapsed_time=machine.get_elapsed_time,
            runtime=machine.runtime,
        ),
    )
    special = _module("cupyx.scipy.special", **{name: _special(name) for name in names.SPECIAL})
    cupyx = _module("cupyx", errstate=linalg.errstate)
    return {"cupy": cupy, "cupyx": cupyx, special.__name__: special}
