"""`torch.return_types`: the named tuples that `max`, `sort` and the like return."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


def _describe(result: Any) -> str:
    fields = ",\n".join(f"{name}={value!r}" for name, value in result._asdict().items())
    return f"torch.return_types.{type(result).__name__}(\n{fields})"


class Selected(NamedTuple):
    """Some elements, and where along a dimension they were found."""

    values: Tensor
    indices: Tensor

    def __repr__(self) -> str:
        return _describe(self)


class aminmax(NamedTuple):
    min: Tensor
    max: Tensor

    def __repr__(self) -> str:
        return _describe(self)


def _selected_by(name: str) -> type[Selected]:
    return type(name, (Selected,), {"__slots__": (), "__module__": __name__})


cummax = _selected_by("cummax")
cummin = _selected_by("cummin")
kthvalue = _selected_by("kthvalue")
max = _selected_by("max")
median = _selected_by("median")
min = _selected_by("min")
mode = _selected_by("mode")
nanmedian = _selected_by("nanmedian")
sort = _selected_by("sort")
topk = _selected_by("topk")
