"""Running one notebook of one student, in a kernel of its own with limits on time and memory."""

from __future__ import annotations

import asyncio
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError

from teachgrad.debugger.course.catalogue import Lesson
from teachgrad.debugger.course.grading.marking import MEDIA_TYPE
from teachgrad.debugger.course.grading.submission import Task, notebook_in, tasks_in
from teachgrad.debugger.text import shorten

STARTUP_SECONDS = 120
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
LIMIT_MEMORY = "import resource; resource.setrlimit(resource.RLIMIT_DATA, ({0}, {0}))"
MARKING = "__import__('importlib').import_module('teachgrad.debugger.course.grading.marking')"


class Limits(NamedTuple):
    seconds: float
    megabytes: int


@dataclass
class Outcome:
    """What one notebook has earned."""

    right: set[str] = field(default_factory=set)  # the names of the exercises
    notes: list[str] = field(default_factory=list)


class _Client(NotebookClient):
    """Keeps the marks and no other output, of which there may be any amount."""

    latest: Any = None

    def output(self, outs: Any, msg: dict[str, Any], display_id: Any, cell_index: int) -> None:
        if msg["msg_type"] == "execute_result":
            self.latest = msg["content"].get("data", {}).get(MEDIA_TYPE)


async def grade_notebook(folder: Path, lesson: Lesson, limits: Limits) -> Outcome:
    """Whatever goes wrong becomes a note, and the marks that were earned by then stay."""
    outcome = Outcome()
    try:
        if (path := notebook_in(folder, lesson)) is None:
            raise ValueError("missing")
        if tasks := tasks_in(path, lesson):
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                await _run_in_kernel(tasks, Path(scratch), limits, outcome)
    except TimeoutError:
        outcome.notes.append(f"{lesson.number}: stopped after {limits.seconds:g} seconds")
    except DeadKernelError:
        outcome.notes.append(f"{lesson.number}: its process died")
    except (ValueError, OSError, RuntimeError) as error:
        outcome.notes.append(f"{lesson.number}: {getattr(error, 'strerror', None) or error}")
    return outcome


async def _run_in_kernel(
    tasks: list[Task], scratch: Path, limits: Limits, outcome: Outcome
) -> None:
    # With no folders to search, the kernel is this very Python, whatever the notebook asks for.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    if os.name == "posix":  # no ports, for which kernels that start together would compete
        manager.transport, manager.ip = "ipc", str(scratch / "kernel")
    manager.connection_file = str(scratch / "kernel.json")
    sources = [LIMIT_MEMORY.format(limits.megabytes * 2**20), MARKING, *map(_source_of, tasks)]
    cells = [nbformat.v4.new_code_cell(source) for source in sources]  # type: ignore[no-untyped-call]
    notebook = nbformat.v4.new_notebook(cells=cells)  # type: ignore[no-untyped-call]
    client = _Client(notebook, manager, allow_errors=True, startup_timeout=STARTUP_SECONDS)
    (scratch / "work").mkdir()
    try:
        await client.async_start_new_kernel(
            cwd=scratch / "work",
            env=os.environ | ONE_THREAD,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        await client.async_start_new_kernel_client()
        await client.async_execute_cell(cells[0], 0)
        await client.async_execute_cell(cells[1], 1)
        running = asyncio.create_task(_run_tasks(client, tasks, outcome))
        done, _ = await asyncio.wait([running], timeout=limits.seconds)
        if not done:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
            raise TimeoutError
        running.result()
    finally:
        if client.kc is not None:
            client.kc.stop_channels()
        if manager.has_kernel:
            await manager.shutdown_kernel(now=True)


async def _run_tasks(client: _Client, tasks: list[Task], outcome: Outcome) -> None:
    for at, task in enumerate(tasks, start=2):
        client.latest = None
        await client.async_execute_cell(client.nb.cells[at], at)
        if task.exercise is None:
            continue
        name = task.exercise.name
        match client.latest:
            case {"is_right": True}:
                outcome.right.add(name)
            case {"note": str(note)}:
                outcome.notes += [f"{name}: {shorten(note, 100)}"] if note else []
            case _:
                outcome.notes.append(f"{name}: it could not be run")


def _source_of(task: Task) -> str:
    if task.exercise is None:
        return task.source
    return f"{MARKING}.mark({task.exercise.name!r}, {task.source!r}, globals())"
