"""What the why pane shows for one step."""

from collections.abc import Iterator
from dataclasses import dataclass

from teachgrad.debugger.rules import RULES


@dataclass(frozen=True)
class Explanation:
    """Unpacks as `text, rule`."""

    text: str  # in this run's own names and values, with code in backticks
    rule: str = ""  # the id of the rule that decided the step, if one did
    clause: str = ""  # words from the rule's sentence that applies, if that is not its first

    @property
    def wording(self) -> str:
        """The sentence of the rule that applies here."""
        return RULES[self.rule].sentence(self.clause) if self.rule in RULES else ""

    def __iter__(self) -> Iterator[str]:
        return iter((self.text, self.rule))


def code(text: str) -> str:
    """Set as code, unless it is a description such as "a leaf"."""
    return text if text.startswith(("a ", "an ", "the ", "every ")) else f"`{text}`"
