"""Reading the events of a finished recording."""


def all_of(trace, kind):
    found = (event for segment in trace.replay.segments() for event in segment.events)
    return [event for event in found if isinstance(event, kind) and not event.carried]
