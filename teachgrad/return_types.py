"""`torch.return_types`: the named tuples that `max`, `sort` and the like return."""

from __future__ import annotations

from collections import namedtuple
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


def _with_fields(name: str, fields: str) -> Any:
    members = {"__slots__": (), "__module__": __name__, "__repr__": _describe}
    return type(name, (namedtuple(name, fields),), members)


histogram = _with_fields("histogram", "hist bin_edges")
linalg_cholesky_ex = _with_fields("linalg_cholesky_ex", "L info")
linalg_eigh = _with_fields("linalg_eigh", "eigenvalues eigenvectors")
linalg_lstsq = _with_fields("linalg_lstsq", "solution residuals rank singular_values")
linalg_qr = _with_fields("linalg_qr", "Q R")
linalg_slogdet = _with_fields("linalg_slogdet", "sign logabsdet")
linalg_svd = _with_fields("linalg_svd", "U S Vh")
qr = _with_fields("qr", "Q R")
slogdet = _with_fields("slogdet", "sign logabsdet")
svd = _with_fields("svd", "U S V")
