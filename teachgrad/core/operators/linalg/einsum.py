"""`einsum`. It has no node of its own: it lines its operands up, and multiplies them in pairs.

For "ij,jk->ik" the dimensions are put in the order i, k, j: those of the result, then those that
are summed. Each operand gets a size of 1 where it lacks one, so (i, 1, j) meets (1, k, j).
"""

from __future__ import annotations

import math
import re
import string
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from teachgrad.core.arrays.shapes import broadcast_shape, inverse_order
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import unpacked
from teachgrad.core.operators.linalg.products import bmm

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["einsum"]

LETTERS = string.ascii_uppercase + string.ascii_lowercase
TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")


@autocasting
def einsum(*args: Any) -> Tensor:
    """`einsum("ij,jk->ik", a, b)`, or with numbers: `einsum(a, [0, 1], b, [1, 2], [0, 2])`."""
    if len(args) < 2:
        raise user_error(ValueError, "einsum(): must specify the equation and an operand.")
    equation, *given = args if isinstance(args[0], str) else _spelled_out(args)
    operands = unpacked("einsum", given)
    terms, output = _parse(equation.replace(" ", ""), [each.ndim for each in operands])
    order = output + sorted({label for term in terms for label in term} - set(output))
    aligned = [_aligned(each, term, order) for each, term in zip(operands, terms, strict=True)]
    _check_sizes(aligned, order)

    summed = range(len(output), len(order))
    result, *waiting = aligned
    if not waiting:
        return result.sum(list(summed)) if summed else result
    while waiting:
        other = waiting.pop(0)
        finished = [dim for dim in summed if all(each.shape[dim] == 1 for each in waiting)]
        result = _contract(result, other, finished)
    return result.view(result.shape[: len(output)]) if summed else result


def _spelled_out(args: Sequence[Any]) -> tuple[Any, ...]:
    def spell(numbers: Sequence[Any]) -> str:
        if not all(number is ... or number in range(len(LETTERS)) for number in numbers):
            raise user_error(ValueError, "einsum(): subscript is not within the range [0, 52).")
        return "".join("..." if number is ... else LETTERS[number] for number in numbers)

    output = f"->{spell(args[-1])}" if len(args) % 2 else ""
    return (",".join(map(spell, args[1::2])) + output, *args[:-1:2])


def _parse(equation: str, ranks: list[int]) -> tuple[list[list[str]], list[str]]:
    """A label for each dimension of each operand, and of the result."""
    inputs, arrow, output = equation.partition("->")
    texts = inputs.split(",")
    if len(texts) != len(ranks):
        raise user_error(
            RuntimeError, f"einsum(): {equation!r} is for {len(texts)} operands, not {len(ranks)}."
        )
    terms = [_labels(text, rank) for text, rank in zip(texts, ranks, strict=True)]
    uses = Counter(label for term in terms for label in term)
    if not arrow:
        output = "..." + "".join(letter for letter in LETTERS if uses[letter] == 1)
    dotted = sum(label not in LETTERS for label in uses) if "..." in output else 0
    labels = _labels(output, sum(map(str.isalpha, output)) + dotted)
    if len(set(labels)) < len(labels) or not all(label in uses for label in labels):
        raise user_error(
            RuntimeError,
            f"einsum(): each output subscript of {equation!r} must appear once in the output, and "
            "also for some input operand.",
        )
    return terms, labels


def _labels(text: str, rank: int) -> list[str]:
    """The dimensions under `...` are numbered from the right, as broadcasting lines them up."""
    match = TERM.fullmatch(text)
    if match is None:
        raise user_error(
            RuntimeError, f"einsum(): invalid subscript in {text!r}: use letters and one '...'."
        )
    before, dots, after = match.groups()
    unnamed = rank - len(before) - len(after)
    if unnamed < 0 or (unnamed and not dots):
        raise user_error(
            RuntimeError,
            f"einsum(): the number of subscripts in {text!r} does not match the number of "
            f"dimensions ({rank}) of its operand.",
        )
    return [*before, *(f"...{place}" for place in range(-unnamed, 0)), *after]


def _aligned(operand: Tensor, term: list[str], order: list[str]) -> Tensor:
    labels: list[str] = []
    for label in term:
        if label not in labels:
            labels.append(label)
            continue
        first, again = labels.index(label), len(labels)  # a repeated label means a diagonal
        if operand.shape[first] != operand.shape[again]:
            raise user_error(
                RuntimeError, f"einsum(): subscript {label} is repeated but the sizes don't match."
            )
        operand = operand.diagonal(0, first, again).movedim(-1, first)
    for label in order:
        if label not in labels:
            operand = operand.unsqueeze(-1)
            labels.append(label)
    return operand.permute([labels.index(label) for label in order])


def _check_sizes(operands: list[Tensor], order: list[str]) -> None:
    for dim, label in enumerate(order):
        if len(sizes := {each.shape[dim] for each in operands} - {1}) > 1:
            raise user_error(
                RuntimeError,
                f"einsum(): subscript {label} has sizes {sorted(sizes)}, which do not broadcast.",
            )


def _contract(left: Tensor, right: Tensor, summed: list[int]) -> Tensor:
    """`(left * right).sum(summed, keepdim=True)`, by one `bmm` that never holds that product."""
    if alone := [dim for dim in summed if left.shape[dim] != 1 == right.shape[dim]]:
        left = left.sum(alone, keepdim=True)
    if alone := [dim for dim in summed if right.shape[dim] != 1 == left.shape[dim]]:
        right = right.sum(alone, keepdim=True)
    inner = [dim for dim in summed if left.shape[dim] != 1]
    if not inner:
        return left * right

    sizes = broadcast_shape([left.shape, right.shape])
    outer = [dim for dim in range(left.ndim) if dim not in inner]
    columns = [dim for dim in outer if left.shape[dim] == 1]
    rows = [dim for dim in outer if right.shape[dim] == 1 and dim not in columns]
    batch = [dim for dim in outer if dim not in rows + columns]
    if rows and columns and columns[-1] < rows[-1]:  # the other way round, it ends up contiguous
        left, right, rows, columns = right, left, columns, rows

    def merged(*groups: list[int]) -> list[int]:
        return [math.prod(sizes[dim] for dim in group) for group in groups]

    order = batch + rows + inner + columns
    product = bmm(
        left.permute(order).reshape(merged(batch, rows, inner)),
        right.permute(batch + inner + columns + rows).reshape(merged(batch, inner, columns)),
    )
    product = product.view([1 if dim in inner else sizes[dim] for dim in order])
    return product.permute(inverse_order(order))
