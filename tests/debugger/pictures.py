"""Reads the picture of a graph back into its edges, from the characters alone."""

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


def read_edges(lines, boxes, pins):
    """The sorted `(producer, consumer, argument)` of every wire.

    `boxes` maps each key to its `Rect`, and `pins` each key and argument to the cell of its arrow.
    Labels and the style of the borders do not matter. It fails on a loose end, on an arrow that is
    not fed exactly once, and on a character outside the boxes that belongs to no wire.
    """
    cells = {(x, y): c for y, line in enumerate(lines) for x, c in enumerate(line) if c != " "}
    pins = {cell: pin for pin, cell in pins.items()}
    for (x, y), (key, _) in pins.items():
        left, top, width, _ = boxes[key]
        assert cells[x, y] in "▼△▲" and y == top - 1 and left < x < left + width - 1
    outlets = {}
    for key, (left, top, width, height) in boxes.items():
        for x in range(left, left + width):
            below = x, top + height
            if below in pins or UP in ARMS.get(cells.get(below), ()):
                outlets[x, top + height - 1] = key
    for left, top, width, height in boxes.values():
        has_arrows = any(y == top - 1 for _, y in pins)
        for x in range(left, left + width):
            for y in range(top - has_arrows, top + height):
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
