"""The table of operations: expressions that every test in this folder runs.

Each file in table/ lists `CASES`. A case is a Python expression that makes its inputs with the
methods of `Inputs`: `f(2, 3)` is a tracked float64 leaf, `ints(3)` an int64 tensor. A mark may
come first:

    !   it must raise, with PyTorch's type of error
    ~   it has no classical derivative here (a tie, a kink, NaN): skip finite differences
    ?   PyTorch builds its graph from fused kernels that teachgrad lacks: skip comparing nodes
"""

import importlib
import math
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.oracle import namespace


class Case(NamedTuple):
    marks: str
    source: str

    def __str__(self):
        return self.marks + self.source


def each(names, *forms):
    """Every form once per name, which takes the place of `@@`."""
    return [form.replace("@@", name) for name in names.split() for form in forms]


def load_cases():
    cases = []
    for path in sorted(Path(__file__).with_name("table").glob("*.py")):
        for text in importlib.import_module(f"tests.core.operators.table.{path.stem}").CASES:
            marks, _, source = text.partition(" ")
            marked = set(marks) <= set("!~?")
            cases.append(Case(marks, source) if marked else Case("", text))
    return list(dict.fromkeys(cases))


class Inputs:
    """What a case may call. Derivatives are taken with respect to all of `leaves`."""

    def __init__(self, engine, rng, nudges=None):
        self._engine, self._rng, self._nudges = engine, rng, nudges
        self.leaves = []

    def _tensor(self, array):
        return self._engine.tensor(np.asarray(array))

    def _leaf(self, array):
        if self._nudges is not None:
            array = array + self._nudges[len(self.leaves)]
        self.leaves.append(self._tensor(array).requires_grad_())
        return self.leaves[-1]

    def _signed(self, shape):
        return self._rng.choice([-1.0, 1.0], shape) * self._rng.uniform(0.15, 1.4, shape)

    def f(self, *shape):
        return self._leaf(self._signed(shape))

    def f32(self, *shape):
        return self._leaf(np.asarray(self._signed(shape), np.float32))

    def z(self, *shape):
        """A complex leaf, made of two real ones."""
        return self._engine.complex(self.f(*shape), self.f(*shape))

    def c(self, *shape):
        """A float64 constant."""
        return self._tensor(self._signed(shape))

    def nc(self, *shape):
        """Not contiguous: a leaf with its last two dimensions swapped."""
        return self.f(*shape[:-2], shape[-1], shape[-2]).transpose(-1, -2)

    def pos(self, *shape):
        return self._leaf(self._rng.uniform(0.3, 2.0, shape))

    def unit(self, *shape):
        return self._leaf(self._rng.uniform(-0.9, 0.9, shape))

    def prob(self, *shape):
        return self._leaf(self._rng.uniform(0.1, 0.9, shape))

    def big(self, *shape):
        """Of both signs, and large enough to overflow `exp`."""
        return self._leaf(np.resize([1.0, -1.0], shape) * self._rng.uniform(800, 1200, shape))

    def ties(self, *shape):
        """Only -1, 0 and 1."""
        values = np.arange(math.prod(shape)) % 3 - 1.0
        return self._leaf(self._rng.permutation(values).reshape(shape))

    def ints(self, *shape):
        return self._tensor(self._rng.choice([-4, -3, -2, -1, 1, 2, 3, 4], shape).astype(np.int64))

    def bools(self, *shape):
        values = np.arange(math.prod(shape)) % 2 == 0
        return self._tensor(self._rng.permutation(values).reshape(shape))

    def labels(self, classes, *shape):
        return self._tensor(self._rng.integers(classes, size=shape, dtype=np.int64))

    def lit(self, values):
        """These very values; floats give a leaf."""
        array = np.asarray(values)
        if array.dtype.kind == "i":
            array = array.astype(np.int64)  # NumPy's default has 32 bits in a browser
        return self._leaf(array) if array.dtype.kind == "f" else self._tensor(array)

    def put(self, tensor, index, value):
        copy = tensor.clone()
        copy[index] = value
        return copy

    def call(self, module, *args, **kwargs):
        """A module's output and its buffers afterwards, with leaves for its parameters."""
        module.double()
        for name, parameter in list(module.named_parameters()):
            path, _, attribute = name.rpartition(".")
            values = self._leaf(self._signed(tuple(parameter.shape)) / 2)
            self.leaves[-1] = self._engine.nn.Parameter(values.detach())
            setattr(module.get_submodule(path), attribute, self.leaves[-1])
        return [module(*args, **kwargs), list(module.state_dict()), dict(module.named_buffers())]


def evaluate(engine, case, seed=0, nudges=None, kind=Inputs):
    """The case's value and its leaves. `nudges` are added to the leaves' values."""
    rng = np.random.default_rng([seed, zlib.crc32(case.source.encode())])
    inputs = kind(engine, rng, nudges)
    names = {name: getattr(inputs, name) for name in vars(Inputs) if not name.startswith("_")}
    engine.manual_seed(seed)
    return eval(case.source, namespace(engine) | names), inputs.leaves


def tracked_in(value):
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in tracked_in(item)]
    return [value] if getattr(value, "requires_grad", False) else []


def weights_for(engine, tensors, seed):
    rng = np.random.default_rng(seed)
    arrays = [np.asarray(rng.uniform(0.5, 1.5, tuple(tensor.shape))) for tensor in tensors]
    for at, tensor in enumerate(tensors):
        if tensor.is_complex():
            arrays[at] = np.asarray(arrays[at] + 1j * rng.uniform(-1, 1, tuple(tensor.shape)))
    return [engine.tensor(a).to(t.dtype) for a, t in zip(arrays, tensors, strict=True)]


def gradients(engine, outputs, inputs, weights, create_graph=False):
    """The gradient of the weighted outputs, with zeros for what they do not depend on."""
    live = [pair for pair in zip(outputs, weights, strict=True) if pair[0].requires_grad]
    found = [None] * len(inputs)
    if live:
        outputs, weights = map(list, zip(*live, strict=True))
        found = engine.autograd.grad(
            outputs, inputs, weights, True, create_graph, allow_unused=True
        )
    return [engine.zeros_like(x) if g is None else g for g, x in zip(found, inputs, strict=True)]
