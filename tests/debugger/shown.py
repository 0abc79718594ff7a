"""All that the debugger can show at one step."""

from teachgrad.debugger.explain import explain
from teachgrad.debugger.replay.origins import links
from teachgrad.debugger.views import gradients, hooks, memory, order, output, scheduler, values
from teachgrad.debugger.views.describe import describe
from teachgrad.debugger.views.picture import draw
from teachgrad.debugger.views.why import why


def everything_shown(replay, step):
    moment = replay.at(step)
    return (
        describe(moment.segment, moment.event),
        explain(moment),
        why(moment, 60, 10),
        moment.place,
        draw(moment, {}).rows,
        order.ladder(moment),
        values.values(moment, 40),
        hooks.hooks(moment, ()),
        scheduler.scheduler(moment),
        gradients.gradients(moment, 40),
        memory.memory(moment, 40),
        output.output(replay, moment),
        list(links(moment)),
    )
