"""The look of each role that the views give to their text, in the colours of the theme."""

from __future__ import annotations

import functools
from collections.abc import Mapping

from rich.style import Style
from textual.color import Color

from teachgrad.debugger.views.rows import Role

# The theme's variable, how strongly it stands out from the background, and other attributes.
LOOKS: dict[Role, tuple[str, float, str]] = {
    "plain": ("foreground", 1, ""),
    "faint": ("foreground", 0.62, ""),
    "heading": ("foreground", 1, "bold"),
    "name": ("text-success", 1, ""),
    "node": ("text-primary", 1, ""),
    "hook": ("text-accent", 1, "bold"),
    "value": ("foreground", 1, ""),
    "changed": ("text-warning", 1, "bold"),
    "warning": ("text-warning", 1, ""),
    "error": ("text-error", 1, "bold"),
    "keyword": ("text-primary", 1, ""),
    "string": ("text-success", 0.8, ""),
    "here": ("text-warning", 1, "bold underline"),
    "heat1": ("text-error", 0.6, ""),
    "heat2": ("text-error", 0.8, ""),
    "heat3": ("text-error", 1, ""),
    "cold1": ("text-primary", 0.6, ""),
    "cold2": ("text-primary", 0.8, ""),
    "cold3": ("text-primary", 1, ""),
}
_VARIABLES = sorted({"background", "primary", *(name for name, _, _ in LOOKS.values())})


def styles(theme: Mapping[str, str], *, current: bool, selected: bool) -> Mapping[Role, Style]:
    return _styles(tuple([theme[name] for name in _VARIABLES]), current, selected)


@functools.cache
def _styles(values: tuple[str, ...], current: bool, selected: bool) -> Mapping[Role, Style]:
    colours = dict(zip(_VARIABLES, map(Color.parse, values), strict=True))
    paper = colours["background"]
    blends = paper.ansi is None  # a terminal's own colours cannot be mixed
    if current and blends:
        paper = paper.blend(colours["primary"], 0.25)
    found = {}
    for role, (name, strength, attributes) in LOOKS.items():
        ink = paper.blend(colours[name], strength) if blends else colours[name]
        colouring = Style(color=ink.rich_color, bgcolor=paper.rich_color, reverse=selected or None)
        found[role] = colouring + Style.parse(attributes or "none")
    return found
