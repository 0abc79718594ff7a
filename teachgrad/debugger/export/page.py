"""The replay as one HTML file that needs no network, and as a trace's display in a notebook."""

from __future__ import annotations

import base64
import gzip
import hashlib
import json
from html import escape
from importlib.resources import files
from itertools import islice
from string import Template

from teachgrad.debugger.export import markup
from teachgrad.debugger.export.frames import Film
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.views import listing
from teachgrad.debugger.views.picture import LEGEND

MAX_STEPS = 5000
MAX_STEPS_IN_NOTEBOOK = 1000
MAX_PLAIN_LINES = 200  # of the timeline, for a reader that runs no scripts


def asset(name: str) -> str:
    return (files("teachgrad.debugger.export") / name).read_text("utf-8")


def window(replay: Replay, step: int | None, limit: int) -> range:
    """The steps that a page holds: all if they fit, or else those around `step`."""
    replay.wait_until_indexed()
    total = replay.totals()[0]
    first = max(1, min((step or 1) - limit // 2, total - limit + 1))
    return range(first, min(total, first + limit - 1) + 1)


def remark_on(replay: Replay, steps: range) -> str:
    total = replay.totals()[0]
    if len(steps) == total:
        return ""
    return f"The page holds steps {steps[0]:,} to {steps[-1]:,} of {total:,}."


def page(replay: Replay, steps: range, start: int | None = None) -> str:
    film = Film(replay).of(steps) | {"start": start or steps.start}
    packed = gzip.compress(json.dumps(film, separators=(",", ":")).encode(), 6, mtime=0)
    script = asset("replay.js")
    plain = islice(listing.timeline(replay), MAX_PLAIN_LINES)
    return Template(asset("replay.html")).substitute(
        title=markup.text(" · ".join(filter(None, [replay.header.title, replay.header.label]))),
        remark=markup.text(f"{remark_on(replay, steps)} {replay.warning()}".strip()),
        legend=markup.text(LEGEND),
        plain="\n".join(map(markup.text, plain)),
        film=base64.b64encode(packed).decode(),
        style=asset("graph.css") + asset("replay.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def framed(replay: Replay, start: int | None = None) -> str:
    """In a frame of its own, a replay shares no names, styles or keys with the page around it."""
    inner = page(replay, window(replay, start, MAX_STEPS_IN_NOTEBOOK), start)
    looks = "width: 100%; height: 680px; border: 0; resize: vertical"
    return (
        f'<iframe title="Replay of the run" sandbox="allow-scripts" style="{looks}" '
        f'srcdoc="{escape(inner)}"></iframe>'
    )
