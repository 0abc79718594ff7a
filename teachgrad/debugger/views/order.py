"""What runs at one node, in one module call or in one optimizer step, and in which order."""

from __future__ import annotations

import bisect
import functools
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import (
    NEVER,
    AnySpan,
    HookHistory,
    NodeHistory,
    enclosing,
    wrappers_beside,
)
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.text import count
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.describe import short_hook_name
from teachgrad.debugger.views.rows import Piece, Row, note, row

MAX_PER_RUNG = 50


class Item(NamedTuple):
    """One thing on a rung, and the steps that it takes."""

    name: str
    first: int = NEVER
    last: int = NEVER
    remark: str = ""
    is_hook: bool = True


Rungs = list[tuple[str, list[Item]]]


def ladder(moment: Moment) -> tuple[str, list[Row]]:
    """The title and rows of the order pane: one numbered rung for each kind of hook."""
    names = moment.names
    for span in moment.span.outwards() if moment.span else ():
        opening = span.opening
        if isinstance(opening, events.Visit) and (node := moment.segment.nodes.get(opening.node)):
            if wrappers := _wrappers_to_show(moment, node):
                module = names.module(wrappers[0].module)
                return f"Order backward through {module}", _rows(
                    moment, _through(moment, node, wrappers)
                )
            return "Order at this node", _rows(moment, _at_node(moment, node, span))
        if isinstance(opening, events.Call):
            title = f"Order in {names.module(opening.module)}()"
            return title, _rows(moment, _in_call(moment, opening, span))
        if isinstance(opening, events.OptimizerStep):
            return "Order in step()", _rows(moment, _in_step(moment, span))
        if isinstance(opening, events.Pass):
            break
    if moment.node is None:
        return "Order at this node", note("There is no node yet.")
    return "Order at this node", _rows(moment, _at_node(moment, moment.node, None))


def _rows(moment: Moment, rungs: Rungs) -> list[Row]:
    width = max(len(title) for title, _ in rungs)
    rows = []
    for number, (title, items) in enumerate(rungs, 1):
        label = f"{number} {title:<{width}} "
        if not items:
            rows.append(row("  ", (label + "none", "faint")))
        for item in _near(items, moment.step):
            now = item.first <= moment.step <= item.last
            mark = "▶ " if now else "✓ " if item.last < moment.step else "  "
            name: Piece = (item.name, "hook" if item.is_hook else "node")
            remark: Piece = (f" {item.remark}" if item.remark else "", "warning")
            target = 0 if item.first == NEVER else item.first
            rows.append(row(mark, label, name, remark, target=target, current=now))
            label = " " * len(label)
    return rows


def _near(items: list[Item], step: int) -> list[Item]:
    done = bisect.bisect_left(items, step, key=lambda item: item.last)
    start = max(0, min(done - MAX_PER_RUNG // 2, len(items) - MAX_PER_RUNG))
    return items[start : start + MAX_PER_RUNG]


def _fired(moment: Moment, span: AnySpan) -> Iterator[tuple[HookHistory, Item]]:
    """The hooks that fire directly in `span`. One of the engine's stands for those that it runs."""
    segment = moment.segment
    for event in span.children:
        if isinstance(event, events.Firing | events.Skipped) and event.hook in segment.hooks:
            hook, name = segment.hooks[event.hook], short_hook_name(segment, event.hook)
            if isinstance(event, events.Skipped):
                yield hook, Item(name, event.step, event.step, "skipped")
                continue
            firing = segment.spans[event.id]
            inner = list(_fired(moment, firing)) if hook.origin == "engine" else []
            if len(inner) == 1:
                yield hook, inner[0][1]._replace(first=firing.first)
            else:
                yield from ((hook, item) for _, item in inner)
            if not inner:
                yield hook, Item(name, firing.first, firing.last)


@functools.lru_cache(2)  # it is the same at every step of the visit
def _fired_at_node(
    segment: Segment, visit: AnySpan
) -> dict[str, tuple[set[HookHistory], list[Item]]]:
    """By kind, the hooks that fire in a visit and their items."""
    found: dict[str, tuple[set[HookHistory], list[Item]]] = {}
    for hook, item in _fired(Moment(segment, visit.first), visit):
        hooks, items = found.setdefault(hook.event.kind, (set(), []))
        hooks.add(hook)
        items.append(item)
    return found


def _at_node(moment: Moment, node: NodeHistory, visit: AnySpan | None) -> Rungs:
    fired = _fired_at_node(moment.segment, visit) if visit else {}
    stopped = visit is not None and (visit.child(events.Captured) is not None or bool(visit.error))

    def registered(kind: str) -> Iterator[HookHistory]:
        return (hook for hook in moment.segment.hooks_on(node, kind) if hook.is_on(moment.step))

    @functools.cache
    def rung(kind: str) -> list[Item]:
        seen, items = fired.get(kind, (set(), []))
        items = items.copy()
        if len(seen) == len(moment.segment.hooks_on(node, kind)):
            return items
        silent = islice((hook for hook in registered(kind) if hook not in seen), MAX_PER_RUNG)
        remark = "not run" if stopped else ""
        for hook in silent:
            ids = node.wrapper.hooks if node.wrapper and hook.origin == "engine" else []
            names = [short_hook_name(moment.segment, each) for each in ids or [hook.event.id]]
            items += [Item(name, remark=remark) for name in names]
        return items

    children = visit.children if visit else []
    retained = [
        Item(f"{moment.names.tensor(each.tensor)}.grad", each.step, each.step)
        for each in children
        if isinstance(each, events.GradChanged) and each.how == "retained"
    ]
    if visit is None:
        asked = (hook.event for hook in registered("retain_grad"))
        retained = [Item(f"{moment.names.target(each)}.grad") for each in asked]

    before = [*rung("tensor"), *retained, *rung("node_pre")]
    after = [*rung("post_accumulate"), *rung("node_post")]
    itself = _between(node.event.name, visit, before, after)
    if visit and visit.child(events.Captured):
        itself = itself._replace(remark="not run: grad() stops")
    rungs: Rungs = [("tensor hooks", rung("tensor")), ("retain_grad", retained)]
    rungs += [("pre-hooks", rung("node_pre")), ("the node", [itself])]
    if node.event.leaf:  # it needs no retain_grad, and has a kind of hook of its own
        del rungs[1]
        rungs.append(("post-accum.", rung("post_accumulate")))
    return [*rungs, ("post-hooks", rung("node_post"))]


def _between(
    name: str, span: AnySpan | None, before: Sequence[Item], after: Sequence[Item]
) -> Item:
    """The work itself takes the steps that the hooks leave."""
    if span is None:
        return Item(name, is_hook=False)
    first = next((each.last + 1 for each in reversed(before) if each.last != NEVER), span.first)
    last = min([span.last, *(each.first - 1 for each in after)])
    if first > span.last:  # a hook raised
        return Item(name, remark="not run", is_hook=False)
    return Item(name, first, last, is_hook=False)


def _by_scope(moment: Moment, span: AnySpan, kind: str) -> tuple[list[Item], list[Item]]:
    """The global hooks of one kind that fire in `span`, and the owner's own."""
    fired = [(hook, item) for hook, item in _fired(moment, span) if hook.event.kind == kind]
    return [i for h, i in fired if not h.event.owner], [i for h, i in fired if h.event.owner]


def _in_call(moment: Moment, call: events.Call, span: AnySpan) -> Rungs:
    global_pre, pre = _by_scope(moment, span, "forward_pre")
    global_post, post = _by_scope(moment, span, "forward")
    if call.direct:
        rungs = {"forward_pre": (global_pre, pre), "forward": (global_post, post)}
        for hook in moment.segment.hooks_of(0) + moment.segment.hooks_of(call.module):
            if hook.is_on(moment.step) and hook.event.kind in rungs:
                item = Item(short_hook_name(moment.segment, hook.event.id), remark="not run")
                rungs[hook.event.kind][bool(hook.event.owner)].append(item)
    forward = _between("forward", span, global_pre + pre, global_post + post)
    return [
        ("global pre", global_pre),
        ("pre-hooks", pre),
        ("the module", [forward]),
        ("global hooks", global_post),
        ("hooks", post),
    ]


def _wrappers_to_show(moment: Moment, node: NodeHistory) -> list[events.Wrapper]:
    """Those of the module call around a node, unless the node has hooks of its own to show."""
    hooks = moment.segment.hooks_on(node)
    if any(hook.origin != "engine" and hook.is_on(moment.step) for hook in hooks):
        return []
    return list(wrappers_beside(node).values()) or ([node.wrapper] if node.wrapper else [])


def _through(moment: Moment, node: NodeHistory, wrappers: list[events.Wrapper]) -> Rungs:
    """A module's backward hooks as they were registered, whichever node carries them."""
    segment, visits = moment.segment, moment.running_pass.visits if moment.running_pass else {}
    items = {
        hook: Item(short_hook_name(segment, hook), remark="not run")
        for wrapper in wrappers
        for hook in wrapper.hooks
        if hook in segment.hooks
    }
    for visit in filter(None, (visits.get(wrapper.node) for wrapper in wrappers)):
        for event in segment.steps[visit.first - segment.first : visit.last + 1 - segment.first]:
            if isinstance(event, events.Skipped) and event.hook in items:
                items[event.hook] = Item(items[event.hook].name, event.step, event.step, "skipped")
            elif isinstance(event, events.Firing) and event.hook in segment.hooks:
                name = short_hook_name(segment, event.hook)
                items[event.hook] = Item(name, event.step, segment.spans[event.id].last)

    def rung(kind: str, *, is_global: bool) -> list[Item]:
        hooks = (segment.hooks[each].event for each in items)
        return [items[h.id] for h in hooks if h.kind == kind and is_global == (not h.owner)]

    pre = [
        ("global pre-hooks", rung("backward_pre", is_global=True)),
        ("its pre-hooks", rung("backward_pre", is_global=False)),
    ]
    full = [
        ("global full hooks", rung("backward", is_global=True)),
        ("its full hooks", rung("backward", is_global=False)),
    ]
    own = [("its nodes", [_nodes_of_call(moment, node)])]
    is_input_tracked = any(wrapper.side == "input" for wrapper in wrappers)
    return pre + own + full if is_input_tracked else pre + full + own  # `no-tracked-input`


def _nodes_of_call(moment: Moment, node: NodeHistory) -> Item:
    """The visits of this pass to the nodes that were made in the same module call as `node`."""
    segment, visits = moment.segment, moment.running_pass.visits if moment.running_pass else {}
    calls = enclosing(node.span, events.Call)
    if not calls:
        return Item("made before this segment", is_hook=False)
    steps = segment.steps[calls[0].first - segment.first : calls[0].last + 1 - segment.first]
    made = [each for each in steps if isinstance(each, events.Node) and each.id in visits]
    inner = [each for each in made if not segment.nodes[each.id].wrapper and not each.leaf]
    if not inner:
        return Item("none is reached", is_hook=False)
    name = inner[0].name if len(inner) == 1 else count(len(inner), "node")
    return Item(name, visits[inner[-1].id].first, visits[inner[0].id].last, is_hook=False)


def _in_step(moment: Moment, span: AnySpan) -> Rungs:
    global_pre, pre = _by_scope(moment, span, "step_pre")
    global_post, post = _by_scope(moment, span, "step_post")
    step = _between("step", span, global_pre + pre, post + global_post)
    return [
        ("global pre", global_pre),
        ("pre-hooks", pre),
        ("the update", [step]),
        ("post-hooks", post),
        ("global post", global_post),
    ]
