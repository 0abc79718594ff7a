"""What the why pane shows for one step."""

from typing import NamedTuple


class Explanation(NamedTuple):
    text: str  # in this run's own names and values, with code in backticks
    rule: str = ""  # the id of the rule that makes it so, if one does


def code(text: str) -> str:
    """Set as code, unless it is a description such as "a leaf"."""
    return text if text.startswith(("a ", "an ", "the ", "every ")) else f"`{text}`"
