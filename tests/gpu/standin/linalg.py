"""The stand-in's `linalg`, which is strict about batches and singular matrices."""

import contextlib

import numpy as np

from tests.gpu.standin import names
from tests.gpu.standin.array import Misuse, routine
from tests.gpu.standin.machine import traffic

_modes = ["ignore"]


@contextlib.contextmanager
def errstate(*, linalg):
    assert linalg in ("ignore", "raise")
    _modes.append(linalg)
    try:
        yield
    finally:
        _modes.pop()


def function(name):
    def checked(a, *others, **keywords):
        if name == "solve" and others[0].ndim > 1 and a.shape[:-1] != others[0].shape[:-1]:
            raise ValueError("a must have (..., M, M) shape and b must have (..., M, K)")
        traffic["synchronisation"] += _modes[-1] == "raise"  # it reads the solver's status
        try:
            return getattr(np.linalg, name)(a, *others, **keywords)
        except np.linalg.LinAlgError as error:
            if _modes[-1] == "ignore":
                raise Misuse(f"CuPy's {name} would give numbers and no error: {error}") from None
            raise

    return routine(name, checked, names.LINALG[name])
