"""`grad(is_grads_batched=True)`: one pass for each row of the gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


def row_by_row(
    one_pass: Callable[[list[Any], bool | None], list[Tensor | None]],
    batches: list[Any],
    retain_graph: bool | None,
) -> list[Tensor | None]:
    """PyTorch does all rows in one pass, so there a hook fires once, and here once a row."""
    sizes = {len(each) if isinstance(each, _tensor.Tensor) and each.ndim else 0 for each in batches}
    if len(sizes) != 1 or 0 in sizes:
        raise user_error(
            RuntimeError,
            "If `is_grads_batched=True`, each of `grad_outputs` must have one more dimension than "
            "its output, in front, and all must have the same number of rows.",
        )
    (size,) = sizes
    rows = [
        one_pass([each[at] for each in batches], True if at < size - 1 else retain_graph)
        for at in range(size)
    ]
    return [_stacked(column) for column in zip(*rows, strict=True)]


def _stacked(rows: tuple[Any, ...]) -> Tensor | None:
    return None if rows[0] is None else _tensor.Tensor._stack(rows)
