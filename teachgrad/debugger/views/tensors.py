"""One value over several rows: a small tensor's elements, a matrix's heat map, or statistics."""

from __future__ import annotations

import math
from collections.abc import Iterator

from teachgrad.debugger.replay.numbers import (
    as_float,
    elements_of,
    examples_of,
    is_complex,
    number,
    same_numbers,
    shape_of,
    stats_of,
)
from teachgrad.debugger.trace.values import Number, TensorValue
from teachgrad.debugger.views.rows import Piece, Role

SHADES = "·░▒▓"  # by size, so that a heat map reads without colour too
HEAT: dict[bool, tuple[Role, ...]] = {
    False: ("faint", "heat1", "heat2", "heat3"),
    True: ("faint", "cold1", "cold2", "cold3"),
}
Line = list[Piece]


def facts(tensor: TensorValue) -> str:
    """The shape, dtype, device and tracking, where they are not the default."""
    is_evident = tensor.elements and len(tensor.shape) < 2
    words = [f"shape {shape_of(tensor)}"] if tensor.shape and not is_evident else []
    words += [examples_of(tensor)] if tensor.batch else []
    words += [tensor.dtype] if tensor.dtype != "float32" else []
    words += [tensor.device] if tensor.device != "cpu" else []
    return " ".join(words + (["tracked"] if tensor.tracked else []))


def lines_of(tensor: TensorValue, width: int, before: TensorValue | None = None) -> list[Line]:
    """What differs from `before` is marked with a star."""
    changed = before is not None and not same_numbers(before, tensor)
    elements, about = elements_of(tensor), facts(tensor)
    if not elements:
        return _statistics(tensor, changed)
    old = elements_of(before) if before and before.shape == tensor.shape else None
    differs = [a != b for a, b in zip(elements, old, strict=True)] if old else None
    stars = ["*" * each for each in differs or [changed] * len(elements)]
    columns = tensor.shape[-1] if tensor.shape else 1
    is_matrix = len(elements) > columns > 1
    room = width // columns - 1 - any(stars) if is_matrix else width
    cells = [text + star for text, star in zip(_numbers(elements, room), stars, strict=True)]
    cell_width = max(map(len, cells)) + 1
    if is_matrix and columns * cell_width > width and 2 * columns <= width:
        return [*_heat_map(elements, columns), *_statistics(tensor, changed)]
    per_line = columns if is_matrix and columns * cell_width <= width else width // cell_width
    lines: list[Line] = [
        [
            (
                (cell.rjust(cell_width - 1) if is_matrix else cell).ljust(cell_width),
                "changed" if cell.endswith("*") else "value",
            )
            for cell in cells[start : start + max(1, per_line)]
        ]
        for start in range(0, len(cells), max(1, per_line))
    ]
    if is_matrix and columns * (cell_width + 2) + 1 <= width:
        lines = [
            [*line, (" ", "plain"), *heat]
            for line, heat in zip(lines, _heat_map(elements, columns), strict=True)
        ]
    if sum(len(text) for text, _ in lines[-1]) + len(about) + 1 > width and about:
        if len(tensor.shape) == 2 and per_line == columns and tensor.dtype == "float32":
            return lines  # the shape is plain to see, and is not worth a row
        lines.append([])
    lines[-1].append((f" {about}" if lines[-1] else about, "faint"))
    return lines


def _numbers(elements: list[Number], room: int) -> list[str]:
    """With fewer digits if `room` asks for that, but never fewer than three for the largest."""
    texts = [number(each) for each in elements]
    floats = [each for each in elements if isinstance(each, float)]
    if max(map(len, texts)) <= room or len(floats) < len(elements) or not any(floats):
        return texts
    fewest = 2 - math.floor(math.log10(max(map(abs, floats))))
    for decimals in range(min(room, 6), max(0, fewest) - 1, -1):
        rounded = [f"{each:.{decimals}f}" for each in floats]
        if max(map(len, rounded)) <= room:
            return rounded
    return texts


def _heat_map(elements: list[Number], columns: int) -> Iterator[Line]:
    values = [as_float(each) for each in elements]
    largest = max((abs(each) for each in values if math.isfinite(each)), default=0) or 1
    for start in range(0, len(values), columns):
        yield [_heat(value, largest) for value in values[start : start + columns]]


def _heat(value: float, largest: float) -> Piece:
    if not math.isfinite(value):
        return "!!", "error"
    level = min(3, math.ceil(abs(value) / largest * 3))
    return ("−" if value < 0 else SHADES[level]) + SHADES[level], HEAT[value < 0][level]


def _statistics(tensor: TensorValue, changed: bool) -> list[Line]:
    stats = stats_of(tensor)
    role: Role = "changed" if changed else "value"
    if stats is None:
        return [[(facts(tensor) or "a scalar", role)]]
    first: Line = [
        (f"norm {number(stats.norm)}{'*' * changed}", role),
        (f"  {facts(tensor)}", "faint"),
    ]
    measure = "magnitudes " if is_complex(tensor) else ""
    second: Line = [(f"{measure}{number(stats.min)} to {number(stats.max)}", role)]
    for amount, what in (stats.nans, "NaN"), (stats.infinities, "inf"):
        if amount:
            second.append((f"  {amount:,} {what}", "error"))
    return [first, second]
