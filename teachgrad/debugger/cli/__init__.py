"""The `teachgrad` command. Each file here with a `run` is one of its subcommands."""

from __future__ import annotations

import argparse
import gc
import io
import os
import shlex
import sys
from collections.abc import Sequence
from importlib import import_module

from teachgrad._version import PYTORCH_VERSION, VERSION
from teachgrad.debugger.cli.problem import Problem
from teachgrad.debugger.cli.sources import MODULE_PREFIX
from teachgrad.debugger.launch.program import LaunchError
from teachgrad.debugger.text import printable
from teachgrad.debugger.trace.reader import TraceError

COMMANDS = (
    "tui",
    "record",
    "show",
    "why",
    "diff",
    "eval",
    "export",
    "quiz",
    "lessons",
    "grade",
    "site",
)


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is ours. Reading a trace makes many objects and little garbage.
        gc.freeze()
        gc.set_threshold(100_000)
    words = list(sys.argv[1:] if argv is None else argv)
    split = words.index("--") if "--" in words else len(words)
    options = _parser().parse_args(_join_modules(words[:split]))
    options.arguments = words[split + 1 :]  # the script's own
    options.command_on_pytorch = _on_pytorch(words[:split], words[split:])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an old console may lack "→"
    try:
        status: int = options.run(options)
        sys.stdout.flush()
        return status
    except (Problem, LaunchError, TraceError) as problem:
        print(f"teachgrad: {printable(str(problem))}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # as in `teachgrad show … | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130


def _join_modules(words: list[str]) -> list[str]:
    """Make one word of `-m NAME`. As it has a space, argparse takes it for any command's SOURCE."""
    joined: list[str] = []
    for word in words:
        if joined[-1:] == ["-m"]:
            joined[-1] = MODULE_PREFIX + word
        else:
            joined.append(word)
    return joined


def _on_pytorch(words: list[str], rest: list[str]) -> str:
    """The same command with `--engine torch`. The last `--engine` is the one that counts."""
    if "--engine" in words:
        at = words.index("--engine")
        words = words[:at] + words[at + 2 :]
    return shlex.join(["teachgrad", *words, "--engine", "torch", *rest])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="teachgrad",
        description="See how a backward pass really goes, hook by hook.",
        epilog="example: teachgrad tui retains_grad_last",
    )
    version = f"teachgrad {VERSION}, which follows PyTorch {PYTORCH_VERSION}"
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"teachgrad.debugger.cli.{name}")
        about, _, example = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(name, help=about, description=about, epilog=example)
        module.add_options(command)
        command.set_defaults(run=module.run)
    return parser
