"""Recording from Python, and the file: its segments, its ends, and what a reader refuses."""

import gzip
import itertools
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

import teachgrad as torch
from teachgrad.debugger import why as diagnose
from teachgrad.debugger.capture import recorder
from teachgrad.debugger.capture.native.summaries import Summaries
from teachgrad.debugger.diff import compare
from teachgrad.debugger.export import export
from teachgrad.debugger.quiz import questions
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.reader import TraceError
from teachgrad.debugger.views import navigation
from teachgrad.debugger.views.listing import timeline
from tests.debugger.shown import everything_shown
from tests.scripts import ROOT, case, traced

SAMPLE = Path(__file__).with_name("format_1.jsonl")


def double(grad):
    return grad * 2


def train(rounds, **settings):
    with torch.record(**settings) as trace:
        torch.manual_seed(0)
        layer = torch.nn.Linear(2, 1)
        layer.weight.register_hook(double)
        for _ in range(rounds):
            layer(torch.ones(2)).sum().backward()
    return trace


def loaded(tmp_path, content, name="trace.jsonl"):
    (tmp_path / name).write_bytes(content)
    return torch.Trace.load(tmp_path / name)


def test_firings_say_what_fired_where_and_with_what():
    first, second = train(2).firings
    assert first[1:] == ("tensor", "double", "user", 1, "layer.weight", "[1 1]", "[2 2]", None)
    assert second.pass_number == 2


def test_a_block_that_raises_leaves_a_trace_that_ends_in_the_error():
    with pytest.raises(ZeroDivisionError), torch.record() as trace:
        torch.ones(1, requires_grad=True).register_hook(double)
        raise ZeroDivisionError("on purpose")
    assert str(trace).endswith("the run ends in ZeroDivisionError: on purpose")


def test_a_trace_cannot_be_read_early_and_recordings_do_not_nest():
    with torch.record() as trace:
        with pytest.raises(RuntimeError, match="still being recorded"):
            trace.firings  # noqa: B018
        with pytest.raises(RuntimeError, match="already under way"), torch.record():
            pass
        torch.ones(1, requires_grad=True)
    assert repr(trace) == "<Trace: steps=2, passes=0>"


def test_what_was_made_before_the_recording_is_declared_late():
    layer = torch.nn.Linear(2, 1)
    layer.register_full_backward_hook(lambda module, grad_input, grad_output: None)
    loss = layer(torch.ones(2, requires_grad=True)).sum()
    loss.register_hook(double)
    with torch.record() as trace:
        loss.backward()
    assert [f.kind for f in trace.firings if f.origin == "user"] == ["tensor", "backward"]


@pytest.mark.parametrize("name", ["run.jsonl", "run.jsonl.gz", "a b'c"])
def test_saving_and_loading_changes_nothing(tmp_path, name):
    trace = train(2)
    trace.save(tmp_path / name)
    assert str(torch.Trace.load(tmp_path / name)) == str(trace)
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b" if "gz" in name else b"{")
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_segments_read_alone_and_change_no_step(monkeypatch):
    whole = train(30)
    monkeypatch.setattr(recorder, "SEGMENT_EVENTS", 50)
    cut = train(30)
    assert len(cut.firings) == 30 and len(cut.replay.file.extents) > 5
    assert cut.firings == whole.firings and cut.replay.totals() == whole.replay.totals()
    last = cut.replay.totals()[0]
    assert navigation.find(cut.replay, navigation.HOOK, last, -1) == cut.firings[-1].step
    assert navigation.find(cut.replay, navigation.ERROR, 0, 1) is None


def test_only_the_passes_asked_for_are_kept_with_their_forward_work():
    trace = train(6, passes=(3, 4))
    assert [(each.pass_number, each.target[-6:]) for each in trace.firings] == [
        (3, "weight"),
        (4, "weight"),
    ]
    assert str(trace).count("+ AddmmBackward0") == 2


def test_the_cap_stops_the_recording_and_not_the_program(capfd):
    assert "reached its cap" in str(train(100, max_megabytes=0.02)).splitlines()[-1]
    assert "recording stopped" in capfd.readouterr().err


@pytest.mark.parametrize("after", range(0, 40, 3))
def test_a_fault_in_the_recorder_ends_the_recording_and_not_the_program(monkeypatch, capfd, after):
    outline, calls = Summaries.outline, itertools.count()
    failing = lambda self, tensor: outline(self, tensor) if next(calls) < after else 1 / 0  # noqa: E731
    monkeypatch.setattr(Summaries, "outline", failing)
    assert "recorder failed with ZeroDivisionError" in str(train(3)).splitlines()[-1]
    assert capfd.readouterr().err.count("recording stopped") == 1


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_ends_the_recording_and_not_the_program():
    command = [sys.executable, "-m", "teachgrad", "record", "hook_order", "-o", "/dev/full"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0 and "post-hook" in result.stdout
    assert result.stderr.count("\n") == 1 and "No space left" in result.stderr


@pytest.mark.parametrize(
    "make",
    [
        lambda **options: torch.ones(2, **options),
        lambda **options: torch.randn(2, **options),
        lambda **options: torch.arange(1.0, 3, **options),
        lambda **options: torch.eye(2, **options),
        lambda **options: torch.zeros(2).new_full((2,), 7, **options),
    ],
)
def test_a_new_leaf_is_recorded_with_its_values(make):
    with torch.record() as trace:
        made = make(requires_grad=True)
    assert trace.replay.at(1).event.tensor.elements == made.flatten().tolist()


def test_values_and_sources_can_be_left_out(tmp_path):
    with torch.record(values="shapes", sources=False) as trace:
        (torch.tensor([1234.5], requires_grad=True) * 2).backward()
    trace.save(tmp_path / "trace")
    assert "1234.5" not in (tmp_path / "trace").read_text() and "MulBackward0" in str(trace)


def test_the_sample_of_format_1_opens_whole():
    trace = torch.Trace.load(SAMPLE)
    assert str(trace).count("\n") == trace.replay.totals()[0]
    assert {
        json.loads(line).get("event") for line in SAMPLE.read_text("utf-8").splitlines()[1:]
    } == set(trace.replay.header.observes) - {"transfer"}  # the sample was recorded without a GPU
    assert [each.returned for each in trace.firings if each.hook == "double"][:1] == ["2"]


def test_the_format_page_describes_every_event_and_key():
    page = (ROOT / "docs/trace-format.md").read_text("utf-8")
    for tag, kind in events.KINDS.items():
        row = next(line for line in page.splitlines() if line.startswith(f"| `{tag}`"))
        own = set(kind.__struct_fields__) - set(events.Event.__struct_fields__)
        assert [key for key in own if f"`{key}`" not in row] == []


@pytest.mark.parametrize(
    "change",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\n" + text.replace(b"\n", b"\n\n \n"),
        lambda text: text.rstrip(),
        gzip.compress,
        lambda text: b"\n".join(
            json.dumps(json.loads(line), sort_keys=True).encode() for line in text.splitlines()
        ),
        lambda text: text.replace(b'{"event":"pass"', b'{"event":"new"}\n{"new":1,"event":"pass"'),
    ],
)
def test_an_ordinary_variant_reads_the_same(tmp_path, change):
    assert str(loaded(tmp_path, change(SAMPLE.read_bytes()))) == str(torch.Trace.load(SAMPLE))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_that_is_cut_off_opens_with_a_warning(tmp_path, pack):
    trace = loaded(tmp_path, pack(SAMPLE.read_bytes())[:-300])
    assert trace.firings and "cut off" in trace.replay.warning()


def nested(depth):
    return b'{"is":"group","type":"list","items":[' * depth + b"]}" * depth


def inner_span(number):
    return b'{"event":"firing","id":%d,"span":%d,"hook":1,"args":[]}\n' % (number, number - 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: b"", "is empty"),
        (lambda text: b"PK\x03\x04" + text, "not a teachgrad trace"),
        (lambda text: text.replace(b'"version":1', b'"version":99', 1), "Upgrade"),
        (lambda text: text.replace(b'"step":5', b'"step":"5"', 1), r"damaged in line \d+"),
        (lambda text: text.replace(b'"step":5', b'"step":6', 1), "5 was due"),
        (lambda text: text + b"[" * 100_000 + b"\n", "damaged in line"),
        (lambda text: text + b'{"event":"end","id":1,"result":%s}\n' % nested(100), "too deeply"),
        (lambda text: text + b"".join(map(inner_span, range(1000, 6000))), "over 4000 deep"),
        (lambda text: gzip.compress(text) + gzip.compress(b"\n" * 2**22), "is blank"),
        (lambda text: gzip.compress(text) + gzip.compress(b"x" * 2**22) * 1000, "MB long"),
        (
            lambda text: gzip.compress(text) + gzip.compress(b"{}\n" * 2**20) * 1000,
            "times its size",
        ),
        (lambda text: b"\x1f\x8b" + text, "damaged gzip"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, change, message):
    with pytest.raises(TraceError, match=message):
        str(loaded(tmp_path, change(SAMPLE.read_bytes())))


def mutated(lines, rng):
    """Still JSON, and mostly of the right types, so that it gets as far as the views."""
    records = [json.loads(line) for line in lines]

    def mutate(value):
        if isinstance(value, dict) and value:
            key = rng.choice([key for key in value if key not in ("event", "step", "is")] or ["x"])
            value[key] = mutate(value.get(key))
        elif isinstance(value, list) and value and rng.random() < 0.7:
            at = rng.randrange(len(value))
            value[at] = mutate(value[at])
        elif isinstance(value, list):
            return rng.choice([[], value * 2, value[1:]])
        elif isinstance(value, bool):
            return not value
        elif isinstance(value, int | float):
            return rng.choice([0, -1, value + 1, value - 2, 10**18, 10**400, rng.randrange(60)])
        elif isinstance(value, str):
            return rng.choice(["", "\x1b[2J`[b]", "pack", "backward", "engine", "output"])
        return value

    for _ in range(6):
        mutate(rng.choice(records[1:]))
    del records[rng.choice([at for at, each in enumerate(records) if at and "step" not in each])]
    return "\n".join(map(json.dumps, records)).encode()


@pytest.mark.parametrize("seeds", [range(12), pytest.param(range(12, 100), marks=pytest.mark.slow)])
def test_a_mutated_trace_is_refused_or_shown_safely(tmp_path, seeds):
    traced(case("reports/module_hook_in_double_backward"))[0].save(tmp_path / "second")
    for seed in seeds:
        lines = (SAMPLE if seed % 4 else tmp_path / "second").read_text("utf-8").splitlines()
        try:
            replay = loaded(tmp_path, mutated(lines, random.Random(seed))).replay
            assert "\x1b" not in "\n".join(timeline(replay, explained=True))
            assert list(timeline(replay, only_hooks=True))
            for step in range(1, replay.totals()[0] + 1):
                everything_shown(replay, step)
            assert "\x1b" not in str(diagnose.why(replay))
            compare(replay, torch.Trace.load(SAMPLE).replay)
            questions(replay, 5)
            for suffix in "html", "dot", "json":
                export(replay, tmp_path / f"out.{suffix}", None)
        except TraceError as error:
            assert "damaged in line" in str(error)
