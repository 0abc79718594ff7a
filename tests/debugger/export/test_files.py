"""The command, the Perfetto trace, and what can be checked of the replay without a browser."""

import base64
import cProfile
import gzip
import json
import pstats
import random
import re
from xml.etree import ElementTree

import pytest

import teachgrad
from teachgrad.debugger.capture import recorder
from teachgrad.debugger.cli import main
from teachgrad.debugger.explain import explain
from teachgrad.debugger.export import markup, page
from teachgrad.debugger.export.frames import Film
from teachgrad.debugger.export.outcome import Outcome, error_card
from teachgrad.debugger.quiz import questions
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.worked import worked_rows
from tests.scripts import CASES, EXAMPLES, label, traced


def film_in(html):
    packed = re.search(r'type="application/gzip">(.*?)<', html)[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def pane(film, step, name):
    return "".join(film["pool"][at] for at in film["frames"][step - 1]["panes"][name][1:])


def slices_in(path):
    return [each for each in json.loads(path.read_text())["traceEvents"] if each["ph"] == "X"]


def export_all(trace, folder):
    for suffix in "html", "dot", "json":
        trace.export(folder / f"run.{suffix}")
    return film_in((folder / "run.html").read_text("utf-8"))


@pytest.mark.parametrize("script", EXAMPLES, ids=label)
def test_a_replay_is_small_and_explains_as_the_debugger_does(script, tmp_path):
    trace = traced(script)[0]
    film = export_all(trace, tmp_path)
    assert len(trace._repr_html_().encode()) < 300_000
    assert not re.search(r"(src|href)=|https?://", (tmp_path / "run.html").read_text("utf-8"))
    for moment in trace.replay.moments():
        shown = pane(film, moment.step, "why")
        assert (error_card(moment) or markup.prose(explain(moment).text)) in shown
        if isinstance(moment.event, events.Visit):
            assert all(markup.line(row) in shown for row in worked_rows(moment, 400, grids=False))


@pytest.mark.slow
def test_every_conformance_case_can_be_exported_and_quizzed(tmp_path):
    for script in CASES:
        trace = traced(script)[0]
        assert len(export_all(trace, tmp_path)["frames"]) == trace.replay.totals()[0], script
        assert all(each.right in each.choices for each in questions(trace.replay, 50)), script


def test_boxes_keep_their_places_as_the_graph_grows_and_wires_join_them(example):
    trace = example("who_runs_next")
    film, places, counts = film_in(page.page(trace.replay, range(1, 9))), [], []
    for step in range(2, 9):
        svg = ElementTree.fromstring(pane(film, step, "graph"))
        places.append({(rect.get("x"), rect.get("y")) for rect in svg.findall(".//{*}rect")})
        counts.append((len(places[-1]), len(svg.findall(".//{*}path[@class='wire']"))))
    assert all(each <= places[-1] for each in places)
    assert (counts[0], counts[-1]) == ((2, 1), (5, 5))


def test_a_long_run_gives_the_steps_around_the_one_asked_for(example, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "SEGMENT_EVENTS", 10)
    monkeypatch.setattr(page, "MAX_STEPS", 40)
    trace = example("train_mlp")
    assert len(trace.replay.file.extents) > 1
    trace.export(tmp_path / "a.html", step=70)
    film = film_in(html := (tmp_path / "a.html").read_text("utf-8"))
    assert "steps 50 to 89 of" in html
    assert (film["first"], film["start"], len(film["frames"])) == (50, 70, 40)


def calls_per_step(trace, path):
    """A measure of work that, unlike time, is the same on every machine."""
    replay, steps = trace.replay, trace.replay.totals()[0]
    if path.suffix != ".html":
        with cProfile.Profile() as profile:
            trace.export(path)
        return pstats.Stats(profile).total_calls / steps
    film, profile = Film(replay, Outcome(replay)), cProfile.Profile()
    for share in 0.3, 0.6, 0.8:  # a sample, as a whole page takes long to profile
        step = int(share * steps)
        film._frame(replay.at(step))
        profile.runcall(list, (film._frame(replay.at(step - back)) for back in range(1, 7)))
    return pstats.Stats(profile).total_calls


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["html", "json", "dot"])
@pytest.mark.parametrize(
    "program",
    [
        "x = leaf()\nfor _ in range(N): x.register_hook(lambda grad: grad + 1)\nx.backward()",
        "torch.stack([leaf() * 2 for _ in range(N)]).sum().backward()",
        "y = x = leaf()\nfor _ in range(N): y = y * x\ny.backward()",
    ],
    ids=["hooks", "leaves", "a shared leaf"],
)
def test_an_export_grows_linearly(program, suffix, trace_of, tmp_path):
    leaf = "def leaf(): return torch.ones(1, requires_grad=True)\n"
    small, large = (
        calls_per_step(trace_of(f"N = {size}\n{leaf}{program}"), tmp_path / f"a.{suffix}")
        for size in (300, 900)
    )
    # Quadratic would be 3 times. A frame does still glance over all the events of its visit.
    assert large < (1.7 if suffix == "html" else 1.3) * small


def test_the_command_says_that_a_run_crashed(tmp_path, capfd):
    (script := tmp_path / "a.py").write_text("import torch\ntorch.ones(1).backward()")
    assert main(["export", str(script), "-o", str(tmp_path / "a.html")]) == 0
    assert capfd.readouterr().err.count("ended in RuntimeError at line 2") == 1
    assert "ended in RuntimeError at line 2" in (tmp_path / "a.html").read_text("utf-8")


def test_perfetto_nests_hooks_in_nodes_in_passes(example, tmp_path):
    example("hook_order").export(tmp_path / "a.json")
    slices = slices_in(tmp_path / "a.json")
    hook = next(each for each in slices if each["name"] == "pre_hook")
    around = [each for each in slices if each["ts"] <= hook["ts"] < each["ts"] + each["dur"]]
    assert [each["cat"] for each in around] == ["pass", "node", "hook"]
    assert hook["args"]["rule"] == "node-order"


def test_perfetto_slices_never_overlap_in_part(example, tmp_path):
    example("checkpointing").export(tmp_path / "a.json")
    ends = []
    for each in slices_in(tmp_path / "a.json"):
        ends = [end for end in ends if end > each["ts"]] + [each["ts"] + each["dur"]]
        assert ends == sorted(ends, reverse=True)


def test_a_damaged_trace_is_exported_and_quizzed_as_far_as_it_goes(example, tmp_path):
    example("double_backward").save(tmp_path / "whole.jsonl")
    header, *lines = (tmp_path / "whole.jsonl").read_text("utf-8").splitlines(keepends=True)
    for seed in range(25):
        chance = random.Random(seed)
        stays = [line for line in lines if '"step"' in line or chance.random() > 0.3]
        text = header + "".join(stays[: chance.randrange(len(stays) // 2, len(stays))])
        for reference in chance.sample(re.findall(r'"(?:node|hook|module)":\d+,', text), 3):
            text = text.replace(reference, reference.replace(":", ":9"), 1)
        (tmp_path / "damaged.jsonl").write_text(text, "utf-8")
        trace = teachgrad.Trace.load(tmp_path / "damaged.jsonl")
        assert export_all(trace, tmp_path)["frames"]
        assert all(each.right in each.choices for each in questions(trace.replay, 50))


def test_the_command_runs_an_example(tmp_path, capfd):
    assert main(["export", "hook_order", "-o", str(tmp_path / "a.dot"), "--step", "2"]) == 0
    assert capfd.readouterr() == ("", "")
    assert "step 2" in (tmp_path / "a.dot").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("-o a.pdf", "End it in .html"),
        ("-o a.html --step 0", "counted from 1"),
        ("-o a.dot --step 999", "the run has"),
        ("-o a.json --step 2", "takes no step"),
        ("-o nowhere/a.html", "no folder"),
        ("-o folder.html", "it is a folder"),
        ("-o run.json", "its own source"),
    ],
)
def test_a_wrong_call_writes_nothing(words, complaint, example, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    example("hook_order").save("run.json")
    (tmp_path / "folder.html").mkdir()
    before = (tmp_path / "run.json").read_bytes()
    assert main(["export", "run.json", *words.split()]) == 2
    assert complaint in capfd.readouterr().err
    assert len(list(tmp_path.iterdir())) == 2 and (tmp_path / "run.json").read_bytes() == before
