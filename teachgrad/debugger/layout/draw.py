"""Stage 5: stack the ranks, and the wires between them, into lines of text."""

from teachgrad.debugger.layout.rank import Rank
from teachgrad.debugger.layout.shapes import Picture, Rect
from teachgrad.debugger.layout.wire import Marks, wire

BORDER = ("┌─┐", "│ │", "└─┘")


def draw(ranks: list[Rank]) -> Picture:
    lines: list[str] = []
    boxes: dict[int, Rect] = {}
    pins: dict[tuple[int, int], tuple[int, int]] = {}
    for rank in ranks:
        outlets, tracks, arrivals = wire(rank)
        if lines:
            lines[-1] = _marked(lines[-1], outlets)
        lines += [_marked("", track) for track in tracks]
        if arrivals:
            pins |= {pin: (x, len(lines)) for pin, x in arrivals.items()}
            lines.append(_marked(_across(rank, *"   "), dict.fromkeys(arrivals.values(), "▼")))
        for slot in rank.slots:
            if not slot.is_lane:
                boxes[slot.key] = Rect(slot.x, len(lines), slot.width, len(BORDER))
        top, middle, bottom = (_across(rank, *characters) for characters in BORDER)
        lines += [_marked(top, dict.fromkeys(arrivals.values(), "┴")), middle, bottom]
    width = max(map(len, lines))
    return Picture([line.ljust(width) for line in lines], boxes, pins, width, len(lines))


def _across(rank: Rank, left: str, fill: str, right: str) -> str:
    """One line through all the boxes and lanes of `rank`."""
    line = ""
    for slot in rank.slots:
        line = line.ljust(slot.x) + (
            "│" if slot.is_lane else left + fill * (slot.width - 2) + right
        )
    return line


def _marked(line: str, marks: Marks) -> str:
    cells = list(line.ljust(max(marks, default=-1) + 1))
    for x, character in marks.items():
        cells[x] = character
    return "".join(cells)
