"""Activation functions."""

from teachgrad._tensor import Tensor
from teachgrad.operators import activations
from teachgrad.operators.activations import sigmoid, tanh
from teachgrad.operators.softmax import log_softmax, softmax

__all__ = ["log_softmax", "relu", "sigmoid", "softmax", "tanh"]


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    return activations.relu_(input) if inplace else activations.relu(input)
