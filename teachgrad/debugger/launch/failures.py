"""Reporting an error that ended the program or a cell, and whether the engine is to blame."""

from __future__ import annotations

import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from types import TracebackType

from teachgrad._frames import origin_of, place_name
from teachgrad.debugger.capture.console import Console
from teachgrad.debugger.capture.streams import unrecorded
from teachgrad.debugger.launch.job import Job
from teachgrad.debugger.notices import CELL_FAILED, NEEDS_PYTORCH
from teachgrad.debugger.text import printable, shorten

MAX_MESSAGE = 200
# These may fail without having imported `torch`, or may not be installed at all.
BUILT_ON_PYTORCH = {
    *("accelerate", "d2l", "diffusers", "fastai", "lightning", "peft", "pytorch_lightning"),
    *("timm", "torch_geometric", "torchaudio", "torchmetrics", "torchtext", "torchvision"),
    "transformers",
}
_LACKING = re.compile(r"teachgrad (does not (?:provide `[^`]+`|support .*[^.\n]))")
_STAND_INS = ("teachgrad.debugger.capture", "teachgrad.debugger.launch")


def report_end(error: BaseException, job: Job, console: Console) -> None:
    """Python would print the traceback now, before it waits for other threads."""
    with unrecorded():  # the trace's last line has the error
        sys.excepthook(type(error), error, _trim_traceback(error))
    _advise(error, job, console)


def report_cell(error: Exception, file: str, job: Job, console: Console) -> None:
    with unrecorded(), suppress(OSError, ValueError):
        # Not `sys.excepthook`, which before Python 3.13 can quote only files on the disk.
        traceback.print_exception(type(error), error, _trim_traceback(error))
    failed = f"{place_name(file, _line_in(file, error))} raised {type(error).__name__}"
    message = shorten(str(error).partition("\n")[0], MAX_MESSAGE)
    _tell(f"{failed}: {message}" if message else failed)
    _advise(error, job, console)
    console.raised(error)
    console.forget_error()
    console.notice(CELL_FAILED, f"{failed}, and the rest of that cell did not run.", error)


def _line_in(file: str, error: Exception) -> int:
    if isinstance(error, SyntaxError) and error.filename == file:
        return error.lineno or 1
    frames = traceback.walk_tb(error.__traceback__)
    return next((line for frame, line in frames if frame.f_code.co_filename == file), 1)


def _advise(error: BaseException, job: Job, console: Console) -> None:
    if job.engine == "teachgrad" and (reason := engine_limit(error)):
        console.notice(NEEDS_PYTORCH, reason, error)
        if job.command_on_pytorch:
            _tell(f"{reason} To run it on real PyTorch:", f"  {job.command_on_pytorch}")
        else:
            _tell(reason)


def _tell(text: str, *more: str) -> None:
    """On the terminal, even where the program's own output goes only to the trace."""
    if sys.__stderr__:
        with suppress(OSError, ValueError):
            erase = "\r\x1b[K" * sys.__stderr__.isatty()  # the line of progress
            lines = "\n".join(map(printable, [text, *more]))
            print(f"{erase}teachgrad: {lines}", file=sys.__stderr__, flush=True)


def engine_limit(error: BaseException) -> str:
    """Why real PyTorch might not have raised `error`, or "" if there is no reason to think so."""
    chain = list(_causes(error))
    for each in chain:
        if library := _library_behind(each):
            return (
                f"The program needs `{library}`, which is built on real PyTorch. That is a limit "
                "of teachgrad's engine, and no fault of yours."
            )
    for each in chain:
        with suppress(Exception):  # its `__str__` is the user's code
            if lacking := _LACKING.search(str(each)):
                return f"This engine {lacking[1]}. If PyTorch does, that is no fault of yours."
    return ""


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while isinstance(error, Exception) and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__


def _library_behind(error: BaseException) -> str:
    """The library on real PyTorch that is missing, or that failed in its own code."""
    if isinstance(error, ModuleNotFoundError) and error.name in BUILT_ON_PYTORCH:
        return error.name
    library = ""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        origin = origin_of(frame.f_code.co_filename)
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if origin == "user":
            library = ""  # it only called back into the user's code
        elif origin == "library" and not library and _is_built_on_pytorch(package):
            library = package
    return library


def _is_built_on_pytorch(package: str) -> bool:
    if package in BUILT_ON_PYTORCH or package in sys.stdlib_module_names:
        return package in BUILT_ON_PYTORCH
    from importlib import metadata  # slow to import

    for distribution in metadata.packages_distributions().get(package, ()):
        required = [each for each in metadata.requires(distribution) or () if "extra" not in each]
        if any(re.match(r"torch(?![\w.-])", each) for each in required):
            return True
    return False


def _trim_traceback(error: BaseException) -> TracebackType | None:
    """Without the frames that started the program, or that stand in for PyTorch's functions."""
    link = error.__traceback__
    while link is not None and origin_of(link.tb_frame.f_code.co_filename) != "user":
        link = link.tb_next
    kept = link
    while kept is not None and kept.tb_next is not None:
        if str(kept.tb_next.tb_frame.f_globals.get("__name__")).startswith(_STAND_INS):
            kept.tb_next = kept.tb_next.tb_next
        else:
            kept = kept.tb_next
    if link is not None or isinstance(error, SyntaxError):
        error.__traceback__ = link
    return error.__traceback__
