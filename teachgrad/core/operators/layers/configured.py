"""What the operations behind layers have in common."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, ClassVar, Self

from teachgrad.core.arrays.formats import apparent_format, contiguous_format, copy_in_format
from teachgrad.core.engine.op import Op

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


class KeepsFormat(Op):
    """Given an image with its channels last in memory, it lays out its first result likewise."""

    format_sources: ClassVar[int] = 1  # how many of the first arguments can ask for that

    @classmethod
    def _compute(cls, arrays: list[Any]) -> Any:
        made = cls.forward(*arrays)
        for source in arrays[: cls.format_sources]:
            if (format := apparent_format(source)) is not contiguous_format:
                if isinstance(made, tuple):
                    return copy_in_format(made[0], format), *made[1:]
                return copy_in_format(made, format) if made.ndim == source.ndim else made
        return made


class ConfiguredOp(KeepsFormat):
    """Its many settings travel as one argument, `plan`."""

    shown: ClassVar[Sequence[str]] = ()  # the fields of the plan that become `_saved_NAME`
    partner: ClassVar[type[ConfiguredOp]]  # the operation that computes this one's gradient

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in cls.shown:
            setattr(cls, f"_saved_{name}", _plan_reader(name))

    @classmethod
    def named(cls, name: str, partner: type[ConfiguredOp], shown: str = "") -> type[Self]:
        """PyTorch has a node for each number of dimensions, where one formula serves them all.

        This makes the node `name`, and a `partner` whose name has "Backward" in it twice.
        """

        def subclass(base: type[ConfiguredOp], name: str) -> Any:
            return type(name, (base,), {"__module__": base.__module__, "shown": shown.split()})

        first = subclass(cls, name)
        second = subclass(partner, name.replace("Backward", "BackwardBackward"))
        first.partner, second.partner = second, first
        return first  # type: ignore[no-any-return]


def _plan_reader(name: str) -> property:
    return property(lambda node: getattr(node._kept_by_name("plan"), name))


class Gradients(ConfiguredOp):
    """Computes all the gradients of another operation, with None for those that are not wanted."""

    tracked_results = None
    format_sources = 0


def sum_of_present(terms: Iterable[Tensor | None]) -> Tensor | None:
    """The sum of those that are there."""
    present = [term for term in terms if term is not None]
    return reduce(lambda a, b: a + b, present) if present else None
