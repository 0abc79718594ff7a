"""Two things that a lesson shows of a program: the chain rule worked, and "what if"."""

from __future__ import annotations

from teachgrad.debugger.course.answers import agree, shown
from teachgrad.debugger.course.attempt import Program
from teachgrad.debugger.course.excerpts import Excerpt, boxed, preformatted
from teachgrad.debugger.course.results import results_of
from teachgrad.debugger.course.verdict import folded
from teachgrad.debugger.export import markup, page
from teachgrad.debugger.live.function import Run
from teachgrad.debugger.trace import events
from teachgrad.debugger.tracing import Trace
from teachgrad.debugger.views import listing


def worked(trace: Trace) -> Excerpt:
    """The chain rule at every edge of a run, as `teachgrad show --math` gives it."""
    text = "\n".join(listing.math(trace.replay)).partition("\n\n")[2]  # without the title
    html = "\n".join(map(markup.text, text.split("\n")))
    return Excerpt(text, boxed(preformatted(html), "#8894a5"))


def what_if(program: Program, *, at: str, becomes: str) -> Excerpt:
    """The program's results, had the gradient of the variable `at` been another.

    `becomes` is an expression in `grad`, the gradient as it was.
    """
    run = Run(program)
    if run.error is not None:
        raise run.error
    moments = run.trace.replay.moments()
    start = next((each.step for each in moments if isinstance(each.event, events.Pass)), None)
    if start is None:
        raise ValueError("The program has no backward pass, so there is no gradient to change.")
    # A hook and not a write, since an addition sends one tensor to both of its inputs.
    branch = run.branch(start, f"{at}.register_hook(lambda grad: {becomes})")
    if branch.error is not None:
        raise branch.error
    lines = [f"If the gradient of `{at}` becomes `{becomes}`:"]
    after = results_of(branch.result)
    for name, old in results_of(run.result).items():
        change = "stays" if agree(old, after[name]) else f"goes from {shown(old)} to"
        lines.append(f"`{name}` {change} {shown(after[name])}.")
    first_firing = next((each.step for each in branch.trace.firings), None)
    replay = page.framed(branch.trace.replay, first_firing)
    html = "<br>".join(map(markup.prose, lines)) + folded("Open the replay of that run", replay)
    return Excerpt("\n".join(lines), boxed(html, "#3b78d8"))
