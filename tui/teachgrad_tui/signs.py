"""What each sign on the screen means, for the help."""

from teachgrad.debugger.views import picture

SIGNS: dict[str, dict[str, str]] = {
    "In the graph": picture.SIGNS | {"┏━┓": "the node of this step", "╔═╗": "the chosen box"},
    "In the timeline": {
        "▶": "this step",
        "+ −": "something is made; a hook is removed",
        "◆ ◇ ·": "a hook fires; is skipped; the engine's",
        "1 → 2": "what went in, and what came out",
        "←": "a write in place",
        "✂": "a result is cut off from the graph",
        "⇄": "a copy to another device",
        "» «": "output; input",
        "! ✗": "a warning; an error",
        "║ │": "inside a pass; a call, node or hook",
        "⋯": "the run goes on beyond the list",
    },
    "Names and values": {
        "#4": "a node's number; higher ones run first",
        "h₃": "the third h of this graph",
        "y v1": "y after one write in place",
        "λ": "a lambda",
        "[4×8]": "a shape",
        "for each": "of 5: a batch under vmap, with one norm",
        "[1 2; 3 4]": "a matrix, row by row",
        "norm": "the root of the sum of squares",
        "30*": "this number has changed",
        "·░▒▓ −▓": "a heat map, by size; negative",
    },
    "In formulas": {
        "grad": "the gradient that the node got",
        "grad₁": "the one that pass 1 had there",
        "· @": "times, element by element; as matrices",
        "Xᵀ": "transposed",
        "x² σ": "a power; the sigmoid",
        "Φ φ": "the normal distribution; its density",
        "at [0, 2]": "one element, worked by hand",
        "L → d → a": "a path from the root to a leaf",
    },
    "Elsewhere": {
        "…": "something is cut off here",
        "↑ ↓": "in a title: there are more rows",
        "↩": "leads to the hook's registration",
        "●": "in Source: a breakpoint",
        "✓ ✗": "in Order: done; in Hooks: never fired",
        "▁▄█ ▲ ▼": "in a chart: a size; where you are",
        "· !": "in Run: zero; NaN or infinite",
    },
}
