"""Write docs/rules.md from teachgrad/debugger/rules.toml: `python docs/make_rules.py`."""

import re
from itertools import groupby
from pathlib import Path

from teachgrad.debugger.rules import RULES, Rule

PAGE = Path(__file__).with_name("rules.md")

OPENING = """\
<!-- Made by docs/make_rules.py from teachgrad/debugger/rules.toml. Edit that file, not this. -->

# The rules of autograd and hooks

These rules say what PyTorch 2.13.0 does on the CPU, and so what teachgrad must do. The debugger
quotes the sentence that decided a step, and comments in [the engine](engine.md) cite the same ids.
Each rule links to short scripts that show it; the `.out` file next to a script is what PyTorch
printed. **Surprise** marks a rule that goes against a natural guess.

## Glossary

| Word | Meaning |
|---|---|
| tracked | Has `requires_grad=True`. |
| leaf | A tensor that no recorded op produced, such as a weight. |
| node | One step of backward: a tensor's `grad_fn`, or a leaf's `AccumulateGrad`. |
| edge | A link from a node to the node of one of its inputs. |
| behind | Nearer the leaves: earlier in forward, later in backward. |
| pass | One call of `backward()` or `autograd.grad()`. |
| root | A tensor at which a pass starts, such as the loss. |
| view, base | A tensor that uses another's memory, and that other tensor. |
| tensor hook | Added by `tensor.register_hook`. |
| post-accumulate hook | Added by `leaf.register_post_accumulate_grad_hook`. |
| pre-hook, post-hook | On a node, added by `node.register_prehook` and `node.register_hook`. |
| backward pre-hook | Added by `module.register_full_backward_pre_hook`. |
| full hook | Added by `module.register_full_backward_hook`. |
| wrapper | A node put on a module's inputs or outputs to carry its backward hooks. |
| global, own | A hook on all modules (or optimizers), and a hook on just one. |
"""


def page() -> str:
    sections = {
        title: list(rules) for title, rules in groupby(RULES.values(), lambda rule: rule.section)
    }
    contents = "".join(f"- [{title}](#{anchor(title)})\n" for title in sections)
    parts = [OPENING, "## Contents\n", contents]
    for title, rules in sections.items():
        parts += [f"## {title}\n", *map(entry, rules)]
    return "\n".join(parts)


def entry(rule: Rule) -> str:
    """The heading is the bare id, which makes the id its anchor."""
    mark = "**Surprise.** " if rule.surprise else ""
    links = ", ".join(f"[{case}](../tests/conformance/cases/{case}.py)" for case in rule.cases)
    return f"### {rule.id}\n\n{mark}{rule.text}\n\nShown by {links}.\n"


def anchor(heading: str) -> str:
    """The anchor that GitHub gives a heading."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
