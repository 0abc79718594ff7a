"""Reads the picture of a graph back into its edges, from the characters alone."""

import re
from collections import Counter

UP, DOWN, LEFT, RIGHT = (0, -1), (0, 1), (-1, 0), (1, 0)
ARMS = {
    "│": {UP, DOWN},
    "─": {LEFT, RIGHT},
    "┘": {UP, LEFT},
    "└": {UP, RIGHT},
    "┐": {DOWN, LEFT},
    "┌": {DOWN, RIGHT},
    "┤": {UP, DOWN, LEFT},
    "├": {UP, DOWN, RIGHT},
    "┴": {UP, LEFT, RIGHT},
    "┬": {DOWN, LEFT, RIGHT},
    "┼": {UP, DOWN, LEFT, RIGHT},
}


def read_edges(lines, boxes):
    """The sorted `(producer, consumer, argument)` of every wire. A bare ▼ is argument 0.

    `boxes` maps each key to its `Rect`. Labels and the style of the borders do not matter, as
    long as ┬ and ▼ are kept. It fails on a loose end, on a pin that is not fed exactly once, and
    on a character outside the boxes that belongs to no wire.
    """
    cells = {(x, y): c for y, line in enumerate(lines) for x, c in enumerate(line) if c != " "}
    outlets, pins = {}, {}
    for key, (left, top, width, height) in boxes.items():
        bottom = top + height - 1
        for pin in re.finditer(r"▼(\d*)", lines[top][left : left + width]):
            pins[left + pin.start(), top] = (key, int(pin[1] or 0))
        for x in range(left, left + width):
            if lines[bottom][x] == "┬":
                outlets[x, bottom] = key
            for y in range(top, bottom + 1):
                cells.pop((x, y), None)

    edges, fed, visited = [], Counter(), set()
    for outlet, producer in outlets.items():
        for pin in _follow(outlet, cells, pins, visited):
            edges.append((producer, *pins[pin]))
            fed[pin] += 1
    assert fed == Counter(pins.keys()), "a pin has no wire, or several"
    assert {cell for cell, _ in visited} == cells.keys(), "a character belongs to no wire"
    return sorted(edges)


def _follow(outlet, cells, pins, visited):
    """Yield each pin that the wire from `outlet` reaches."""
    stack = [(outlet, DOWN)]
    while stack:
        (x, y), heading = stack.pop()
        cell, back = (x + heading[0], y + heading[1]), (-heading[0], -heading[1])
        if cell in pins and heading == DOWN:
            yield cell
            continue
        assert (cell, heading) not in visited, f"two wires share {cell}"
        visited.add((cell, heading))
        if cells.get(cell) == "│" and heading in (LEFT, RIGHT):  # a crossing
            stack.append((cell, heading))
            continue
        arms = ARMS.get(cells.get(cell), set())
        assert back in arms, f"a wire ends loose at {cell}"
        assert heading == DOWN or UP not in arms, f"a wire runs upwards at {cell}"
        stack += [(cell, arm) for arm in arms - {back}]
