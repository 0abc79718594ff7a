"""The replay as one HTML file that needs no network."""

from __future__ import annotations

import base64
import functools
import gzip
import hashlib
import json
import re
from html import escape
from importlib.resources import files
from itertools import islice
from string import Template

from teachgrad.debugger.export import markup
from teachgrad.debugger.export.frames import Film
from teachgrad.debugger.export.outcome import Outcome
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.views import listing
from teachgrad.debugger.views.picture import SIGNS

MAX_STEPS = 5000
MAX_STEPS_IN_NOTEBOOK = 1000
MAX_PLAIN_LINES = 200  # of the timeline, for a reader that runs no scripts
MODULES = ("film", "zoom", "panes", "layout", "address", "cursor", "replay")  # imports first


def asset(name: str) -> str:
    return (files("teachgrad.debugger.export") / "assets" / name).read_text("utf-8")


@functools.cache
def script() -> str:
    """The modules as one, since a single file can import nothing."""
    joined = "".join(asset(f"{name}.js") for name in MODULES)
    return re.sub(r'^import {[^}]*} from "[^"]*";\n', "", joined, flags=re.MULTILINE)


def policy_hash(script: str) -> str:
    """How a Content-Security-Policy names an inline script that may run."""
    return f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}"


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


def page(
    replay: Replay, steps: range, start: int | None = None, outcome: Outcome | None = None
) -> str:
    outcome = outcome or Outcome(replay)
    film = Film(replay, outcome).of(steps) | {"start": start or steps.start}
    packed = gzip.compress(json.dumps(film, separators=(",", ":")).encode(), 6, mtime=0)
    plain = islice(listing.timeline(replay), MAX_PLAIN_LINES)
    legend = (f"<tr><th>{sign}</th><td>{meaning}</td></tr>" for sign, meaning in SIGNS.items())
    return Template(asset("replay.html")).substitute(
        title=markup.text(" · ".join(filter(None, [replay.header.title, replay.header.label]))),
        remark=markup.text(f"{remark_on(replay, steps)} {replay.warning()}".strip()),
        notice=outcome.notice(),
        findings=outcome.pane(),
        legend="".join(legend),
        plain="\n".join(map(markup.text, plain)),
        film=base64.b64encode(packed).decode(),
        style=asset("graph.css") + asset("replay.css"),
        script=script(),
        script_hash=policy_hash(script()),
    )


def framed(replay: Replay, start: int | None = None) -> str:
    """The replay as a notebook's output.

    In a frame of its own, it shares no names, styles or keys with the page around it. The text
    after the frame is seen only in a viewer that strips frames.
    """
    outcome = Outcome(replay)
    inner = page(replay, window(replay, start, MAX_STEPS_IN_NOTEBOOK), start, outcome)
    connect = asset("notebook.js").replace("export ", "") + "connectToNotebook(this);"
    height = "clamp(400px, 100vh - 200px, 680px)"  # JupyterLab's bars take the 200
    looks = f"width: 100%; height: {height}; border: 0; resize: vertical"
    lines = list(islice(listing.timeline(replay), MAX_PLAIN_LINES + 1))
    lines[MAX_PLAIN_LINES:] = ["…"] * (len(lines) > MAX_PLAIN_LINES)
    headline = outcome.headline().replace("`", "")
    lines = ["Run or trust this notebook to step through the replay.", headline, *lines]
    plain = "\n".join(map(markup.text, filter(None, lines)))
    return (
        "<style>iframe + .teachgrad-plain { display: none !important; }</style>"
        f'<iframe title="Replay of the run" sandbox="allow-scripts" style="{looks}" '
        f'onload="{escape(connect)}" srcdoc="{escape(inner)}"></iframe>'
        f'<pre class="teachgrad-plain">{plain}</pre>'
    )
