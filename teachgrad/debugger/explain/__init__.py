"""Why a step happens, and why now: a plain sentence or two, and the rule behind them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from teachgrad.debugger.explain import backward, firings, forward, hooks, program
from teachgrad.debugger.explain.explanation import Explanation
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.text import sentence
from teachgrad.debugger.trace import events

__all__ = ["Explanation", "explain"]

_EXPLAINERS: dict[type[events.Event], Callable[[Moment, Any], Explanation]] = {
    events.Tracking: forward.tracking,
    events.Node: forward.node_made,
    events.Tangent: forward.tangent,
    events.Written: forward.written,
    events.Cut: forward.cut,
    events.Transfer: forward.transfer,
    events.Call: forward.call,
    events.Forward: forward.forward_starts,
    events.Assigned: forward.assigned,
    events.Pass: backward.pass_starts,
    events.Visit: backward.node_reached,
    events.Ran: backward.node_runs,
    events.Captured: backward.captured,
    events.GradChanged: backward.grad_changed,
    events.End: backward.pass_ends,
    events.Hook: hooks.registered,
    events.Removed: hooks.removed,
    events.Firing: firings.fires,
    events.Skipped: hooks.skipped,
    events.OptimizerStep: program.optimizer_step,
    events.GradMissing: program.grad_missing,
    events.Printed: program.printed,
    events.Typed: program.typed,
    events.Breakpoint: program.breakpoint_reached,
    events.Warned: program.warned,
    events.Raised: program.raised,
    events.Exit: program.run_ends,
}


def explain(moment: Moment) -> Explanation:
    event = moment.event
    explainer = _EXPLAINERS.get(type(event))
    if explainer is None:
        return Explanation("A later version of teachgrad recorded this step. Upgrade to see it.")
    found = explainer(moment, event)
    doubt = " The recorder inferred this, and did not see it." if event.inferred else ""
    return replace(found, text=sentence(found.text) + doubt)
