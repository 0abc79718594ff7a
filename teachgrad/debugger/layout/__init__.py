"""Draws a directed acyclic graph with box characters, producers above their consumers.

This is a layered layout, in five stages. The boxes are left blank for the caller to label.

       ┌───────┐
       │       │        rank    puts each box in a row, and long wires in lanes beside them
       └─┬────┬┘        order   sorts each row, so that few wires cross
         ▼    │         place   picks columns, so that most wires fall straight
    ┌────┴──┐ │         wire    joins each row to the next
    │       │ │         draw    puts the characters together
    └────┬──┘ │
         ▼    ▼
       ┌─┴────┴─┐
       │        │
       └────────┘
"""

from collections.abc import Sequence

from teachgrad.debugger.layout.draw import draw
from teachgrad.debugger.layout.order import order
from teachgrad.debugger.layout.place import PANE_WIDTH, place
from teachgrad.debugger.layout.rank import lane_slots, rank
from teachgrad.debugger.layout.shapes import Box, Picture, Rect

__all__ = ["Box", "Picture", "Rect", "lane_slots", "lay_out"]


def lay_out(boxes: Sequence[Box], room: int = PANE_WIDTH) -> Picture:
    """Draw `boxes`, which come producers first, within `room` columns if they fit in those."""
    if not boxes:
        return Picture(lines=[], boxes={}, pins={}, width=0, height=0)
    ranks = rank(boxes)
    order(ranks)
    place(ranks, room)
    return draw(ranks)
