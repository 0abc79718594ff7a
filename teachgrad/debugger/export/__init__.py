"""A run as a file for other programs: a replay for the browser, a picture, or a Perfetto trace."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from teachgrad.debugger.export import dot, page, perfetto
from teachgrad.debugger.export.outcome import crash_remark
from teachgrad.debugger.export.render import ExportError, rendered
from teachgrad.debugger.files import replacing
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.text import count

__all__ = ["ExportError", "check_request", "check_step", "crash_remark", "export"]

SUFFIXES = (".html", ".svg", ".png", ".dot", ".json")


def check_request(path: Path, step: int | None) -> None:
    """What can be refused before there is a trace."""
    if path.suffix.lower() not in SUFFIXES:
        raise ExportError(
            f"the name {path.name!r} does not say which format to write. "
            "End it in .html, .svg, .png, .dot or .json."
        )
    if step is not None and step < 1:
        raise ExportError(f"there is no step {step}: steps are counted from 1.")
    if step is not None and path.suffix.lower() == ".json":
        raise ExportError("a Perfetto trace holds the whole run, so it takes no step.")


def check_step(replay: Replay, step: int | None) -> None:
    replay.wait_until_indexed()
    replay.at(1)
    if step is not None and not 1 <= step <= (steps := replay.totals()[0]):
        raise ExportError(f"there is no step {step}: the run has {count(steps, 'step')}.")


def export(replay: Replay, path: Path, step: int | None = None) -> str:
    """Write the format that `path` ends in. Returns a remark if part of the run was left out."""
    check_request(path, step)
    check_step(replay, step)
    suffix, remark = path.suffix.lower(), ""
    if suffix == ".json":
        _write(path, (line.encode() for line in perfetto.lines(replay)))
    elif suffix == ".html":
        steps = page.window(replay, step, page.MAX_STEPS)
        _write(path, [page.page(replay, steps, step).encode()])
        remark = page.remark_on(replay, steps)
    else:
        source, remark = dot.source(replay, step, whole=suffix == ".dot")
        _write(path, [source.encode() if suffix == ".dot" else rendered(source, suffix[1:])])
    return remark


def _write(path: Path, blocks: Iterable[bytes]) -> None:
    target = Path(os.path.realpath(path))  # a link stays a link
    with replacing(target) as unfinished, unfinished.open("wb") as file:
        file.writelines(blocks)
