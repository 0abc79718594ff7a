"""`EmbeddingBag`: an `Embedding` that reduces the vectors of each bag of indices to one."""

from __future__ import annotations

from typing import Self

from teachgrad.core.arrays import dtypes
from teachgrad.core.arrays.devices import Device
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.nn import functional as F
from teachgrad.nn.modules.module import Module
from teachgrad.nn.modules.sparse import Embedding
from teachgrad.nn.modules.utils import _settings

__all__ = ["EmbeddingBag"]


class EmbeddingBag(Module):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: Device = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        shape = self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        table = Embedding(
            *shape, padding_idx, sparse=sparse, _weight=_weight, device=device, dtype=dtype
        )
        self.weight, self.padding_idx = table.weight, table.padding_idx
        self.max_norm = max_norm
        self.norm_type = norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        self.mode = mode
        self.sparse = sparse
        self.include_last_offset = include_last_offset

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> Self:
        if embeddings.ndim != 2:
            raise user_error(AssertionError, "Embeddings is expected to be 2-dimensional.")
        rows, columns = embeddings.shape
        settings = max_norm, norm_type, scale_grad_by_freq, mode, sparse
        layer = cls(rows, columns, *settings, embeddings, include_last_offset, padding_idx)
        layer.weight.requires_grad_(not freeze)
        return layer

    reset_parameters = Embedding.reset_parameters

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        settings = self.max_norm, self.norm_type, self.scale_grad_by_freq, self.mode, self.sparse
        layout = self.include_last_offset, self.padding_idx
        return F.embedding_bag(input, self.weight, offsets, *settings, per_sample_weights, *layout)

    def extra_repr(self) -> str:
        changed = _settings(self, "", max_norm=None, norm_type=2, scale_grad_by_freq=False)
        parts = self.num_embeddings, self.embedding_dim, changed, f"mode={self.mode!r}"
        return ", ".join(
            str(part) for part in (*parts, _settings(self, "", padding_idx=None)) if part != ""
        )
