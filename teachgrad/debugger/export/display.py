"""The graph as a picture in a notebook."""

from __future__ import annotations

import base64
from functools import cached_property

from teachgrad.debugger.export import dot
from teachgrad.debugger.export.figure import Artist
from teachgrad.debugger.export.page import asset
from teachgrad.debugger.export.render import ExportError, rendered
from teachgrad.debugger.export.selection import overview
from teachgrad.debugger.replay import Replay

# Of JupyterLab, VS Code and Colab. Light and dark change places, and each hue stays.
IN_DARK_THEMES = (
    ':is([data-jp-theme-light="false"], .vscode-dark, html[theme="dark"]) img.teachgrad-picture '
    "{ filter: invert(0.93) hue-rotate(180deg); }"
)


class GraphPicture:
    """A notebook shows it as SVG. Its `str` is the DOT source."""

    def __init__(self, replay: Replay, step: int | None) -> None:
        self._replay, self._step = replay, step

    def __str__(self) -> str:
        return dot.source(self._replay, self._step, whole=True)[0]

    def __repr__(self) -> str:
        return (
            "<the graph of the run>" if self._step is None else f"<the graph at step {self._step}>"
        )

    def _repr_svg_(self) -> str | None:
        return self._svg

    def _repr_html_(self) -> str | None:
        """Unlike bare SVG, an image shrinks to the width of the notebook."""
        if self._svg is None:
            return None
        address = f"data:image/svg+xml;base64,{base64.b64encode(self._svg.encode()).decode()}"
        looks = "max-width: 100%; color-scheme: light"
        image = f'<img class="teachgrad-picture" src="{address}" alt="The graph" style="{looks}">'
        return f"<style>{IN_DARK_THEMES}</style>{image}"

    @cached_property
    def _svg(self) -> str | None:
        try:
            return rendered(dot.source(self._replay, self._step, whole=False)[0], "svg").decode()
        except ExportError:
            return self._without_graphviz()

    def _without_graphviz(self) -> str | None:
        replay = self._replay
        pieces = Artist().draw(overview(replay) if self._step is None else replay.at(self._step))
        style = f"<style>{asset('graph.css')}</style>"
        return "".join([pieces[0], style, *pieces[1:]]) if pieces else None
