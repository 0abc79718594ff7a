"""Explains why the event that a hook waits for never happened in a segment."""

from __future__ import annotations

from teachgrad.debugger.replay.histories import NEVER, HookHistory
from teachgrad.debugger.replay.hook_kinds import ON_GRAPH, PER_CALL, kind_of
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.evidence import graph, leaves, silences
from teachgrad.debugger.why.evidence.leaves import Reason
from teachgrad.debugger.why.evidence.run import Run


def why_idle(run: Run, hook: HookHistory) -> Reason:
    event, kind = hook.event, kind_of(hook.event.kind)
    if event.kind in ON_GRAPH and (reason := silences.too_late(run, hook)):
        return reason._replace(kind="after")
    module = run.segment.modules.get(event.owner) if event.kind in PER_CALL else None
    if module and (reason := _never_called(run, hook, module)):
        return reason
    fix = "register it before the work that it should see, or leave it out."
    return Reason(
        "idle", f"it fires {kind.when}, and the trace shows no such occasion", fix, kind.rule
    )


def _never_called(run: Run, hook: HookHistory, module: events.Module) -> Reason | None:
    calls = silences.calls_of(run, module.id)
    if any(hook.is_on(each.step) for each in calls):
        return None
    if later := [each for each in calls if each.step >= hook.removed]:
        reason = silences.removed(run, hook, "the module was called")
        return reason._replace(clues=[*reason.clues, (later[0].at, "called here")])
    if successor := leaves.replacement(run, module.id, until=NEVER):
        return Reason(
            "replaced",
            f"`{leaves.path_of(run, successor)}` has since been replaced",
            "register the hook on the new module.",
            "registration-routes",
            [(successor.at, "replaced here")],
        )
    if calls:
        last = graph.outermost_call(run.segment, calls[-1])
        return Reason(
            "after",
            "it was registered after the module's last call",
            "register it before calling the module.",
            "forward-order",
            [(hook.event.at, "too late"), (last.at, "the last call")],
        )
    others = [e for e in run.segment.events if isinstance(e, events.Call) and hook.is_on(e.step)]
    return _used_in_parts(run, module, others) or _passed_over(run, module, others)


def _used_in_parts(run: Run, module: events.Module, calls: list[events.Call]) -> Reason | None:
    segment = run.segment
    assigned = (each for each in segment.events if isinstance(each, events.Assigned))
    members = {each.member for each in assigned if each.module == module.id}
    if inner := next((each for each in calls if each.module in members), None):
        return Reason(
            "uncalled",
            f"this {module.type} is never called itself; only the modules in it are",
            "register the hook on the modules inside it.",
            "forward-order",
            [(inner.at, f"`{segment.names.module(inner.module)}` is called on its own here")],
        )
    nodes = segment.nodes.values()
    weights = {n.event.id for n in nodes if n.event.leaf and n.event.leaf.id in members}
    if use := next((each.event for each in nodes if not weights.isdisjoint(each.inputs)), None):
        user = segment.modules[use.module].type if use.module in segment.modules else "the code"
        return Reason(
            "uncalled",
            f"the module is never called; {user} uses its weights directly",
            "call the module, or hook the module around it or the resulting tensor.",
            "forward-order",
            [(use.at, "its weights are used here, without a call")],
        )
    return None


def _passed_over(run: Run, module: events.Module, calls: list[events.Call]) -> Reason | None:
    segment, names = run.segment, run.segment.names
    calls = [each for each in calls if each.module in segment.modules]
    owners = {each.module for each in leaves.holders(run, module.id)}
    if outer := next((each for each in reversed(calls) if each.module in owners), None):
        forward = run.code.method(segment.modules[outer.module].type, "forward")
        return Reason(
            "uncalled",
            f"`{names.module(outer.module)}` runs without calling it",
            "hook a module that `forward` really calls; `F.relu(x)` does not call `self.relu`.",
            "forward-order",
            [(forward, "never calls it"), (outer.at, "called here")],
        )
    if twin := next((c for c in calls if segment.modules[c.module].type == module.type), None):
        return Reason(
            "twin",
            f"that module is never called; `{names.module(twin.module)}` is another object",
            "register the hook on the model that runs, after making or copying it.",
            "copies",
            [(graph.outermost_call(segment, twin).at, "this calls another one")],
        )
    return None
