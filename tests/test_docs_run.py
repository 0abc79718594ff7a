"""The code and the commands that the README and the docs show do work."""

import json
import re
import shlex
import shutil
import sys
from types import SimpleNamespace

import pytest

import teachgrad
from teachgrad.debugger.cli import main
from teachgrad_tui.app import Debugger
from tests.scripts import ROOT, as_torch

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
# These have tests of their own, which bring what they need.
ELSEWHERE = {"pytorch.md", "findings.md"}
NEEDS_MORE = re.compile(r"--engine torch|diff \S+\.py$|\.(svg|png)\b|^site ")


def blocks(language):
    pattern = rf"(?ms)^```{language}\n(.*?)^```"
    pages = [page for page in PAGES if page.name not in ELSEWHERE]
    return [(p.name, text) for p in pages for text in re.findall(pattern, p.read_text("utf-8"))]


COMMANDS = [
    shlex.join(words[1:])
    for _, block in blocks("sh")
    for line in block.splitlines()
    if (words := shlex.split(line, comments=True)) and words[0].endswith("teachgrad")
]


@pytest.mark.parametrize(("page", "code"), blocks("python"), ids=lambda each: each[:15])
def test_the_code_runs_and_prints_what_its_comments_say(page, code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with as_torch():
        exec(compile(code, page, "exec"), {"torch": teachgrad, "__name__": "__main__"})
    promised, printed = re.findall(r"print\(.*\)  # (.*)", code), capsys.readouterr().out
    assert [line for line in promised if line not in printed] == []


@pytest.mark.parametrize("command", [each for each in COMMANDS if not NEEDS_MORE.search(each)])
def test_the_command_runs(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "lessons/examples/train_mlp.py", "train.py")
    shutil.copy(ROOT / "tests/debugger/trace/format_1.jsonl", "run.jsonl")
    lesson = ROOT / "lessons/math_1_chain_rule.ipynb"
    for folder in "package", "submitted/student", "my-course":
        if folder.partition("/")[0] in command and not command.startswith("lessons"):
            (tmp_path / folder).mkdir(parents=True)
            shutil.copy("train.py", folder)
            shutil.copy(lesson, folder)
    cell = {"cell_type": "code", "source": (tmp_path / "train.py").read_text("utf-8")}
    (tmp_path / "lecture.ipynb").write_text(json.dumps({"cells": [cell]}))
    if command.startswith("tui"):  # it opens its source; tests/tui presses the keys
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True))
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        monkeypatch.setattr(Debugger, "run", lambda app: app.first_replay.at(1))
    assert main(shlex.split(command)) == 0
