"""Rules and pieces of the engine, read when a lesson runs, so that they cannot go stale."""

from __future__ import annotations

import difflib
import inspect
import pkgutil
import textwrap
from dataclasses import dataclass
from html import escape
from pathlib import Path

from teachgrad.debugger.export import markup
from teachgrad.debugger.rules import RULES, Rule


@dataclass(frozen=True, repr=False)
class Excerpt:
    text: str
    html: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html


def boxed(html: str, colour: str) -> str:
    """The colours are translucent, so as to suit a light and a dark notebook."""
    looks = f"border-left: 4px solid {colour}; background: {colour}14; padding: 6px 12px"
    # Without these classes, a notebook would typeset what stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{looks}; margin: 4px 0">{html}</div>'


def known_rule(rule_id: str) -> Rule:
    if rule_id not in RULES:
        (close,) = difflib.get_close_matches(rule_id, RULES, n=1, cutoff=0)
        raise ValueError(f"There is no rule {rule_id!r}. Did you mean {close!r}?")
    return RULES[rule_id]


def rule_as_html(rule_id: str) -> str:
    found = RULES[rule_id]
    return f"<b>{found.title}.</b> {markup.prose(found.text)}"


def rule(*ids: str) -> Excerpt:
    """The rules with these ids, as the debugger words them."""
    text = "\n".join(f"{each}: {known_rule(each).text}" for each in ids)
    return Excerpt(text, "".join(boxed(rule_as_html(each), "#3b78d8") for each in ids))


def source(*names: str) -> Excerpt:
    """Functions or classes of teachgrad's, each named as in "core.engine.loop:visit"."""
    texts, blocks = [], []
    for name in names:
        thing = inspect.unwrap(pkgutil.resolve_name(f"teachgrad.{name}"))
        lines, first = inspect.getsourcelines(thing)
        path = Path(inspect.getfile(thing)).relative_to(Path(__file__).parents[3]).as_posix()
        title, code = f"{path}, line {first}", textwrap.dedent("".join(lines)).rstrip()
        texts.append(f"# {title}\n{code}")
        blocks.append(boxed(f"<small><b>{title}</b></small>{_code_as_html(code)}", "#8894a5"))
    return Excerpt("\n\n".join(texts), "".join(blocks))


def _code_as_html(code: str) -> str:
    """Lines that only report to the debugger are faded: they change no result."""
    shown = []
    for line in code.split("\n"):
        statement, gap, comment = map(escape, line.partition("  # "))
        html = statement + f'<span style="color: #2e9458">{gap}{comment}</span>' * bool(gap)
        is_report = line.lstrip().startswith(
            ("probe", "if probe", "if observer.", "elif observer.", "observer.")
        )
        shown.append(f'<span style="opacity: 0.4">{html}</span>' if is_report else html)
    return preformatted("\n".join(shown))


def preformatted(html: str) -> str:
    looks = "margin: 4px 0; background: none; white-space: pre; overflow-x: auto; font-size: 12px"
    return f'<pre style="{looks}">{html}</pre>'
