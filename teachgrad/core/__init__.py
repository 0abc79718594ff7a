"""The part that a student reads: `Tensor`, the engine and the operators. docs/engine.md is a guide.

The three need each other. Loading `tensor` first puts their imports in an order that works.
"""

from teachgrad.core import tensor as tensor
