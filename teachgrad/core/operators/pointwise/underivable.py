"""Operations for which PyTorch has no derivative."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn

from teachgrad.core.errors import user_error
from teachgrad.core.operators.kinds import Pointwise


def _tracked_among(args: Sequence[Any]) -> list[Any]:
    return [arg for arg in args if getattr(arg, "requires_grad", False)]


class Underivable(Pointwise):
    """An operation with no derivative. It leaves a node, so that backward fails loudly there."""

    name_in_errors: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__name__ = "NotImplemented"  # PyTorch's name for every such node
        cls._recipe.inputs_among = _tracked_among

    @classmethod
    def operation(cls) -> str:
        return cls.name_in_errors

    def d_all(self) -> NoReturn:
        raise user_error(
            RuntimeError,
            f"derivative for {self.operation()} is not implemented.",
            fix="`detach()` its inputs if no gradient should flow through it.",
        )
