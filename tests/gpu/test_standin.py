"""The stand-in offers nothing that the real CuPy lacks, and it is as strict as it claims to be."""

import inspect
import re
from functools import reduce
from types import SimpleNamespace

import numpy as np
import pytest

from tests.gpu.hardware import STANDIN
from tests.gpu.standin import machine, names
from tests.gpu.standin.array import Misuse, ndarray

pytestmark = pytest.mark.gpu

standin = STANDIN["cupy"]


@pytest.fixture(scope="module")
def cupy():
    """The real package, which imports without a driver."""
    return pytest.importorskip("cupy")


def parameters(function):
    try:
        found = set(inspect.signature(function).parameters)
    except ValueError:  # a compiled function's signature is the first line of its documentation
        return set(re.findall(r"\w+", function.__doc__.splitlines()[0]))
    if "kwargs" in found:
        found.update(re.findall(r"kwargs\.pop\('(\w+)'", inspect.getsource(function)))
    return found


def public_paths(thing, prefix=()):
    for name, member in vars(thing).items():
        if not name.startswith("_"):
            yield (*prefix, name)
            if isinstance(member, SimpleNamespace | type):
                yield from public_paths(member, (*prefix, name))


def test_cupy_has_every_name(cupy):
    import cupyx.scipy.special

    found = [reduce(getattr, path, cupy) for path in public_paths(standin)]
    found += [getattr(cupy.cuda.MemoryPool, name) for (name,) in public_paths(machine.Pool)]
    assert len(found) > 150 and "linalg" in parameters(cupyx.errstate.__wrapped__)
    ufuncs = [getattr(cupy, name) for name in names.UFUNCS]
    ufuncs += [getattr(cupyx.scipy.special, name) for name in names.SPECIAL]
    assert [each for each in ufuncs if not isinstance(each, cupy.ufunc)] == []


def test_cupy_takes_every_keyword(cupy):
    tables = (cupy, names.FUNCTIONS), (cupy.ndarray, names.METHODS), (cupy.linalg, names.LINALG)
    unknown = [
        (name, set(keywords.split()) - parameters(getattr(owner, name)))
        for owner, table in tables
        for name, keywords in table.items()
        if keywords
    ]
    assert [each for each in unknown if each[1]] == []


def on_the_other_device():
    with standin.cuda.Device(1):
        return standin.ones(2)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda a: np.asarray(a),
        lambda a: a + np.ones(()),
        lambda a: standin.exp([1.0]),
        lambda a: standin.concatenate([a, np.ones(1)]),
        lambda a: a.sum(where=a > 0),
        lambda a: a[standin.arange(3)],
        lambda a: a.take(standin.arange(3)),
        lambda a: a.__setitem__(standin.zeros(2, int), standin.arange(2)),
        lambda a: standin.multiply.at(a, standin.arange(2), a),
        lambda a: standin.add.at(a.astype("int8"), standin.arange(2), 1),
        lambda a: a + on_the_other_device(),
        lambda a: a % 0.1,
        lambda a: a // 0.1,
        lambda a: standin.unique(a, axis=0),
        lambda a: standin.linalg.inv(standin.ones((2, 2))),
        lambda a: standin.linalg.solve(standin.ones((2, 2)), a),
        lambda a: standin.linalg.cholesky(-standin.eye(2)),
    ],
)
def test_it_refuses(misuse):
    with pytest.raises(Misuse):
        misuse(standin.ones(2))


def test_solve_does_not_broadcast_and_raises_only_when_asked():
    with pytest.raises(ValueError, match="must have"):
        standin.linalg.solve(standin.eye(2), standin.ones((3, 2, 1)))
    with STANDIN["cupyx"].errstate(linalg="raise"), pytest.raises(np.linalg.LinAlgError):
        standin.linalg.inv(standin.ones((2, 2)))


def test_it_flushes_denormals():
    small = standin.full(1, 1e-30, "float32")
    assert (small * 1e-10).tolist() == [0]
    assert (standin.full(1, 1e-40, "float32") > 0).tolist() == [False]
    assert (small.astype("float64") * 1e-10).item() > 0


def test_it_returns_0d_arrays_and_counts_waits(traffic):
    a = standin.ones(2)
    assert type(a.sum()) is type(a[0]) is ndarray and not +traffic
    assert a[a > 0].size == len(a.nonzero()[0]) == int(a.sum())
    assert traffic["synchronisation"] == 3
