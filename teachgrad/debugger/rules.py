"""The rules of autograd and hooks, read from rules.toml for the debugger and for the docs."""

import re
import tomllib
from importlib.resources import files
from typing import NamedTuple


class Rule(NamedTuple):
    id: str
    section: str
    text: str  # one paragraph, with code in backticks
    surprise: bool  # it goes against a natural guess
    cases: tuple[str, ...]  # "topic/name", for tests/conformance/cases/topic/name.py

    @property
    def title(self) -> str:
        return f"Rule: {self.id}" + (" (a surprise)" if self.surprise else "")

    def sentence(self, words: str = "") -> str:
        """The sentence of the text that holds `words`, or else the first, which is the main one."""
        sentences = re.split(r"(?<=\.) (?=[A-Z`])", self.text)
        return next((each for each in sentences if words in each), sentences[0])


def _load() -> dict[str, Rule]:
    sections = tomllib.loads((files("teachgrad.debugger") / "rules.toml").read_text("utf-8"))
    return {
        name: Rule(name, section, rule["text"], rule.get("surprise", False), tuple(rule["cases"]))
        for section, rules in sections.items()
        for name, rule in rules.items()
    }


RULES: dict[str, Rule] = _load()
