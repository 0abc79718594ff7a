"""`pytest --teachgrad` records each test, and keeps the trace of one that fails.

pytest imports this module in every session, so it imports the recorder only once it is asked for.
"""

from __future__ import annotations

import re
import shlex
import sys
import zlib
from collections.abc import Generator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from teachgrad.debugger.tracing import Trace

PROPERTY = "teachgrad_trace"  # of a test's report, which also reaches us from an xdist worker
MAX_NAME = 100


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("teachgrad").addoption
    add("--teachgrad", action="store_true", help="keep a trace of each test that fails")
    add(
        "--teachgrad-engine",
        choices=("teachgrad", "torch"),
        help="what to record (default: torch if the tests have imported PyTorch)",
    )
    add(
        "--teachgrad-dir",
        default="teachgrad-traces",
        metavar="FOLDER",
        help="where the traces go (default: teachgrad-traces)",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("teachgrad"):
        config.pluginmanager.register(TraceKeeper(config))


class TraceKeeper:
    def __init__(self, config: pytest.Config) -> None:
        from teachgrad.debugger import tracing

        self._tracing = tracing
        self._engine: str | None = config.getoption("teachgrad_engine")
        self._folder: Path = config.invocation_params.dir / config.getoption("teachgrad_dir")
        self._recording = ExitStack()
        self._trace: Trace | None = None  # the current test's latest
        self._saved: list[tuple[str, str]] = []

    def _on_record(self, trace: Trace | None) -> None:
        """There can be only one recording at a time, so ours ends where the test starts its own."""
        self._recording.close()
        self._trace = trace

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, object, object]:
        self._tracing.on_record.append(self._on_record)
        try:
            return (yield)
        finally:
            self._tracing.on_record.remove(self._on_record)
            self._trace = None

    @pytest.hookimpl(wrapper=True, trylast=True)  # inside pytest's capture of the output
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        with self._recording:
            if self._trace is None:  # else a fixture has made the trace that the test is about
                recording = self._tracing.record(
                    engine=self._engine or _engine_in_use(), watch_writes=True
                )
                with suppress(RuntimeError):  # a fixture of a wider scope is recording
                    self._recording.enter_context(recording)
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.failed and report.when != "teardown" and self._trace is not None:
            report.user_properties.append((PROPERTY, self._save(self._trace, item.nodeid)))
        return report

    def _save(self, trace: Trace, test: str) -> str:
        """Returns the command that opens the trace, or why there is none."""
        name = re.sub(r"[^\w.]+", "-", test, flags=re.ASCII).strip("-.")[-MAX_NAME:]
        checksum = zlib.crc32(test.encode(errors="replace"))  # two tests may give one `name`
        path = self._folder / f"{name}-{checksum:08x}.jsonl"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            trace.save(path)
        except (OSError, RuntimeError) as error:
            return f"the trace was not saved: {error}"
        return f"teachgrad tui {shlex.quote(str(path))}"

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if command := dict(report.user_properties).get(PROPERTY):
            self._saved.append((report.nodeid, str(command)))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._saved:
            terminalreporter.section("traces of the failed tests")
        for test, command in self._saved:
            terminalreporter.line(f"{test}\n    {command}")


def _engine_in_use() -> str:
    has_pytorch = getattr(sys.modules.get("torch"), "__name__", "") == "torch"
    return "torch" if has_pytorch else "teachgrad"
