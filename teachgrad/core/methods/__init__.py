"""Tensor's methods. Each is a function from operators/, so `x.mul(y)` is `torch.mul(x, y)`.

The tables have classes of their own because names such as `float` and `bool` would otherwise hide
Python's types from Tensor's annotations.
"""

from teachgrad._compat.lacking import LackingMethods
from teachgrad.core.engine import batches
from teachgrad.core.methods.arranging import ArrangingMethods
from teachgrad.core.methods.computing import ComputingMethods
from teachgrad.core.methods.holding import HoldingMethods
from teachgrad.core.methods.reducing import ReducingMethods
from teachgrad.core.operators.copies import copying
from teachgrad.core.operators.creation import factories, generator
from teachgrad.core.operators.views import strided


class TensorMethods(
    ComputingMethods, ReducingMethods, ArrangingMethods, HoldingMethods, LackingMethods
):
    __slots__ = ()

    __hash__ = object.__hash__  # by identity, although `==` compares elements

    # For the engine, which is imported by the operators and so cannot import them.
    _empty_like = factories.empty_like
    _contiguous_copy = copying.contiguous_copy
    _generator = generator.default_generator
    _remove_batch_dim = batches.remove_batch_dim
    _rebuilt_node = strided.rebuilt_node
