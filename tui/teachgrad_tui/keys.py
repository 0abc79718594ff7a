"""Every key, once: the bindings, the help screen and the command palette are made from this."""

from __future__ import annotations

from typing import NamedTuple

from textual.binding import Binding, BindingType

SYMBOLS = {
    "right": "→", "left": "←", "down": "↓", "up": "↑", "pagedown": "PgDn", "pageup": "PgUp",
    "colon": ":", "slash": "/", "full_stop": ".", "comma": ",", "question_mark": "?", "minus": "-",
    "equals_sign": "=", "exclamation_mark": "!",
}  # fmt: skip


class Key(NamedTuple):
    keys: str  # as Textual names them
    action: str  # of the screen; empty where the focused pane or the app has the binding
    meaning: str

    @property
    def shown(self) -> str:
        names = self.keys.split(",")
        return " ".join(SYMBOLS.get(each) or (each.title() if each[1:] else each) for each in names)


def _both_ways(letter: str, action: str, what: str) -> list[Key]:
    return [
        Key(letter, action.format(1), f"Next {what}"),
        Key(letter.upper(), action.format(-1), f"Previous {what}"),
    ]


KEYS: dict[str, list[Key]] = {
    "Step": [
        Key("right,l", "step(1)", "Step forwards"),
        Key("left,h", "step(-1)", "Step backwards"),
        Key("down,j", "over(1)", "Step over a call, pass, node or hook"),
        Key("up,k", "over(-1)", "Step back over one"),
        Key("o", "out(1)", "Step out of the one that you are in"),
        Key("O", "out(-1)", "Step back out, to its start"),
        Key("pagedown", "page(1)", "20 steps on"),
        Key("pageup", "page(-1)", "20 steps back"),
        Key("home,g", "first", "First step"),
        Key("end,G", "last", "Last step"),
        Key("colon", "ask_step", "Go to a step by its number"),
        Key("space", "play", "Play or pause"),
    ],
    "Jump": [
        *_both_ways("n", "next('hook', {})", "hook"),
        *_both_ways("p", "next('pass', {})", "pass"),
        *_both_ways("a", "next('warning', {})", "warning or skipped hook"),
        *_both_ways("x", "next('error', {})", "error"),
        Key("i", "first_non_finite", "First NaN or infinity"),
        Key("I", "next('non_finite', 1)", "Next NaN or infinity"),
        Key("u", "origins", "Origins: of a value, write, hook or node"),
        Key("backspace", "back", "Back to before the last jump"),
    ],
    "Find": [
        Key("w", "findings", "Findings: what went wrong, and why"),
        Key("slash", "ask_search", "Search"),
        Key("full_stop", "search(1)", "Next match"),
        Key("comma", "search(-1)", "Previous match"),
        Key("f", "ask_filter", "Filter by kind of step"),
        Key("b", "breakpoints", "Set or clear a breakpoint"),
        Key("c", "run_on(1)", "Continue to a breakpoint"),
        Key("C", "run_on(-1)", "Continue backwards"),
    ],
    "Ask the run": [
        Key("exclamation_mark", "prompt", "Python prompt at this step"),
        Key("v", "view", "View a tensor whole"),
        Key("B", "comparison", "Compare the last what-if or rerun"),
    ],
    "Panes": [
        Key("tab", "", "Focus the next pane, where ↑ ↓ select"),
        Key("enter", "", "Go to the selected row, or open a fold"),
        Key("minus", "", "In the graph: fold the module"),
        Key("equals_sign", "", "In the graph: fold automatically again"),
        Key("H,L", "", "Scroll sideways, or mark another pass"),
        Key("z", "zoom", "Maximise the focused pane, or restore"),
        Key("escape", "leave", "Restore, cancel, or go to the gallery"),
    ],
    "More": [
        Key("e", "edit", "Open this line in $EDITOR"),
        Key("r", "rerun", "Run the script again"),
        Key("d", "app.toggle_dark", "Dark or light theme"),
        Key("ctrl+p", "", "Command palette"),
        Key("question_mark", "help", "Help"),
        Key("q", "app.quit", "Quit"),
    ],
}
COMMANDS = [key for keys in KEYS.values() for key in keys if key.action]

# The key that shows each pane alone.
PANES = {
    "1": "Source: your line",
    "2": "Graph: values and gradients",
    "3": "Timeline: every step",
    "4": "Order: of the hooks here",
    "5": "Values: the numbers of this step",
    "6": "Why: the chain rule, and the reason",
    "7": "Hooks: each with its firings",
    "8": "Scheduler: who runs next",
    "9": "Gradients: by depth, in this pass",
    "0": "Memory: what nodes have saved",
    "t": "Output: what was printed",
    "s": "Run: loss and gradients by iteration",
}


def footer(hints: str, width: int) -> str:
    """As many of the hints as fit, from the first, and always how to get help."""
    kept, always = hints.split("  "), ["? help", "q quit"]
    while kept and len("  ".join(kept + always)) > width:
        kept.pop()
    return "  ".join(kept + always)


def bound(keys: str, action: str) -> Binding:
    """With priority a key is dealt with before the next is read, however fast they are typed."""
    return Binding(keys, action, show=False, priority=True)


def bindings() -> list[BindingType]:
    """↑ and ↓ are left to the focused pane."""
    return [bound(key.keys, key.action) for key in COMMANDS if not key.action.startswith("over")]
