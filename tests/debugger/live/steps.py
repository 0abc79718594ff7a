"""Finding a step by what happens in it, as the engines number theirs differently."""

from teachgrad.debugger.views.describe import describe


def step_of(trace, words, kind):
    """The first step of that kind of event whose line in the timeline has `words`."""
    for moment in getattr(trace, "replay", trace).moments():
        is_kind = moment.event.__struct_config__.tag == kind
        if is_kind and words in describe(moment.segment, moment.event).text:
            return moment.step
    raise LookupError(f"no {kind} with {words!r} in\n{trace}")
