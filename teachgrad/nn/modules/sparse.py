"""`Embedding`: a table of vectors, looked up by index."""

from __future__ import annotations

from typing import Self

from teachgrad.core.arrays import dtypes
from teachgrad.core.arrays.devices import Device
from teachgrad.core.engine.modes import no_grad
from teachgrad.core.errors import unsupported, user_error
from teachgrad.core.operators.creation.factories import empty
from teachgrad.core.tensor import Tensor
from teachgrad.nn import functional as F
from teachgrad.nn import init
from teachgrad.nn.functional._embedding import padding_row
from teachgrad.nn.modules.module import Module
from teachgrad.nn.modules.utils import _settings
from teachgrad.nn.parameter import Parameter

__all__ = ["Embedding"]

_UNPRINTED = {"padding_idx": None, "max_norm": None, "norm_type": 2, "scale_grad_by_freq": False}


class Embedding(Module):
    """Gives row `i` of its weight for each index `i`: a linear layer on one-hot inputs."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Device = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        if sparse:
            raise unsupported("sparse gradients")
        shape = self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx = None if padding_idx is None else padding_row(padding_idx, num_embeddings)
        self.max_norm = max_norm
        self.norm_type = norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        self.sparse = sparse
        table = empty(shape, device=device, dtype=dtype) if _weight is None else _weight
        if table.shape != shape:
            raise user_error(AssertionError, f"Shape of weight is {table.shape}, not {shape}.")
        self.weight = Parameter(table, requires_grad=not _freeze)
        if _weight is None:
            self.reset_parameters()

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        """A layer around an existing table, which by default is not trained further."""
        if embeddings.ndim != 2:
            raise user_error(
                AssertionError, f"Embeddings is expected to be 2-dimensional: {embeddings.shape}."
            )
        rows, columns = embeddings.shape
        settings = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse
        return cls(rows, columns, *settings, _weight=embeddings, _freeze=freeze)

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        if self.padding_idx is not None:
            with no_grad():
                self.weight[self.padding_idx].fill_(0)

    def forward(self, input: Tensor) -> Tensor:
        settings = self.padding_idx, self.max_norm, self.norm_type, self.scale_grad_by_freq
        return F.embedding(input, self.weight, *settings, self.sparse)

    def extra_repr(self) -> str:
        changed = _settings(self, "", **_UNPRINTED)
        return f"{self.num_embeddings}, {self.embedding_dim}, {changed}".rstrip(", ")
