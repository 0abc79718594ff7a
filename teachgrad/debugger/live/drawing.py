"""A tensor's picture as rows of text: a heat map, a histogram and a window of its numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import zip_longest

from teachgrad.debugger.live.messages import Picture, View
from teachgrad.debugger.views.rows import Piece, Role, Row, paragraph, row, window

SHADES = "░▒▓█"
WARM: tuple[Role, ...] = ("heat1", "heat2", "heat3", "heat3")
COLD: tuple[Role, ...] = ("cold1", "cold2", "cold3", "cold3")
NUMBER_WIDTH = 11
LABEL_WIDTH = 5
HISTOGRAM_WIDTH = 23
OTHER_ROWS = 6  # the title, the statistics, the legend and the numbers of the columns
GAP = 2


def fit(view: View, width: int, height: int, sides: int) -> View:
    """`view`, asking for as much as there is room for."""
    width = _side_width(width, sides)
    heat_rows = max(4, (height - OTHER_ROWS) * 11 // 20)
    number_rows = max(1, height - OTHER_ROWS - heat_rows)
    return view._replace(
        window=(number_rows, max(1, (width - LABEL_WIDTH) // NUMBER_WIDTH)),
        cells=(heat_rows, max(4, (width - HISTOGRAM_WIDTH) // 2)),
    )


def side_by_side(sides: Sequence[tuple[str, Picture | str]], view: View, width: int) -> list[Row]:
    """Each side is a title, with a picture or the reason for its lack. They share one scale."""
    width = _side_width(width, len(sides))
    cells = [c for _, p in sides if isinstance(p, Picture) for line in p.heat for c in line]
    scale = max((abs(cell) for cell in cells if math.isfinite(cell)), default=0)
    columns = []
    for title, picture in sides:
        if isinstance(picture, Picture):
            rows = _picture(picture, view, scale, width)
        else:
            rows = paragraph(picture, width, "error")
        columns.append([row((title, "heading")), *rows])
    return _joined(columns, width + GAP)


def difference(before: Picture, after: Picture) -> Picture | str:
    """`after - before`, as far as that can be worked out from two pictures."""
    if before.shape != after.shape:
        return "The two have different shapes."

    def subtract(old: list[list[float]], new: list[list[float]]) -> list[list[float]]:
        lines = zip(old, new, strict=True)
        return [[b - a for a, b in zip(*line, strict=True)] for line in lines]

    heat, numbers = subtract(before.heat, after.heat), subtract(before.numbers, after.numbers)
    return after._replace(heat=heat, numbers=numbers, of_slice="", edges=[], counts=[])


def _side_width(width: int, sides: int) -> int:
    return max(1, (width - GAP * (sides - 1)) // sides)


def _joined(columns: Sequence[Sequence[Row]], width: int) -> list[Row]:
    """All but the last column are padded to `width`."""
    rows = []
    for *firsts, last in zip_longest(*columns, fillvalue=row()):
        pieces: list[Piece | str] = []
        for part in firsts:
            part = window(part, 0, width - GAP)
            pieces += [*part.pieces, " " * (width - len(part.text))]
        rows.append(row(*pieces, *last.pieces))
    return rows


def _picture(picture: Picture, view: View, scale: float, width: int) -> list[Row]:
    heat = _heat_map(picture, view, scale)
    histogram_width = min(width - len(heat[0].text) - GAP, 50)
    histogram = _histogram(picture, histogram_width)
    return [
        *paragraph(picture.of_slice, width, "value"),
        *_joined([heat, histogram], len(heat[0].text) + GAP),
        _legend(picture, scale),
        *_numbers(picture),
    ]


def _heat_map(picture: Picture, view: View, scale: float) -> list[Row]:
    heat = picture.heat
    zoom = max(1, min(2, view.cells[0] // len(heat), view.cells[1] // len(heat[0])))
    rows = []
    for line in heat:
        shaded = [_shade(cell, scale) for cell in line]
        rows += [row(*[(sign * 2 * zoom, role) for sign, role in shaded])] * zoom
    return rows


def _shade(number: float, scale: float) -> Piece:
    if not math.isfinite(number):
        return "!", "warning"
    if number == 0:
        return "·", "faint"
    level = min(len(SHADES) - 1, int(abs(number) / scale * len(SHADES)))
    return SHADES[level], (WARM if number > 0 else COLD)[level]


def _legend(picture: Picture, scale: float) -> Row:
    pieces: list[Piece] = [("· is 0", "faint")]
    if scale:
        pieces = [
            (f"{-scale:.3g} ", "faint"),
            *reversed(list(zip(SHADES, COLD, strict=True))),
            ("·", "faint"),
            *zip(SHADES, WARM, strict=True),
            (f" {scale:.3g}", "faint"),
        ]
    if any(not math.isfinite(cell) for line in picture.heat for cell in line):
        pieces.append(("  ! is not finite", "warning"))
    if picture.block != (1, 1):
        pieces.append(("  a cell is the mean of {}×{}".format(*picture.block), "faint"))
    return row(*pieces)


def _histogram(picture: Picture, width: int) -> list[Row]:
    """One row for each bin, with its lower edge."""
    most = max(picture.counts, default=0)
    room = max(1, width - NUMBER_WIDTH - len(str(most)) - 1)
    rows = []
    for edge, count in zip(picture.edges, picture.counts, strict=False):
        bar = "■" * math.ceil(count / most * room)
        label = f"≥{edge:.3g}".rjust(NUMBER_WIDTH - 1)
        rows.append(row((f"{label} ", "faint"), (bar, "node"), (f" {count}", "faint")))
    return rows


def _numbers(picture: Picture) -> list[Row]:
    top, left = picture.corner
    columns = range(left, left + len(picture.numbers[0]))
    heading = " " * LABEL_WIDTH + "".join(f"{column:>{NUMBER_WIDTH}}" for column in columns)
    rows = [row((heading, "faint"))]
    for number, line in enumerate(picture.numbers, top):
        texts = [f"{each:.4g}" if isinstance(each, float) else str(each) for each in line]
        cells = "".join(f" {text:>{NUMBER_WIDTH - 1}}" for text in texts)
        rows.append(row((f"{number:>{LABEL_WIDTH}}", "faint"), (cells, "value")))
    return rows
