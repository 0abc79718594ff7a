"""Programs that lean on PyTorch's corners, and whole models, under the recorder."""

from pathlib import Path

import pytest

import teachgrad
from teachgrad.debugger.diff import compare
from teachgrad.debugger.trace import events
from teachgrad.debugger.views import listing
from tests.debugger.capture.pytorch.runs import Runs
from tests.debugger.shown import everything_shown
from tests.scripts import ROOT, recorded

pytestmark = pytest.mark.pytorch
CORNERS = {path.stem: path for path in sorted(Path(__file__).with_name("scripts").glob("*.py"))}
MODELS = [ROOT / f"tests/programs/scripts/{name}.py" for name in ("grad_cam", "resnet")]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return Runs([*CORNERS.values(), *MODELS], tmp_path_factory.mktemp("runs"))


def all_of(replay, kind):
    found = (event for segment in replay.segments() for event in segment.events)
    return [event for event in found if isinstance(event, kind) and not event.carried]


@pytest.mark.parametrize("script", [*CORNERS.values(), *MODELS], ids=lambda path: path.stem)
@pytest.mark.parametrize("mode", ["recorded", "watched"])
def test_recording_changes_nothing(run, script, mode):
    plain, watched = run(script, "plain"), run(script, mode)
    assert (watched.output, watched.error) == (plain.output, "")
    assert sorted(watched.gradients) == sorted(plain.gradients)  # threads finish in any order
    assert all_of(watched.replay, events.Exit)[0].cut_short == ""
    ends = {end.id for end in all_of(watched.replay, events.End)}
    assert ends == {opening.id for opening in all_of(watched.replay, events.Opening)}


@pytest.mark.parametrize("script", MODELS, ids=lambda path: path.stem)
def test_a_model_runs_alike_on_both_engines(run, script):
    teachgrad.manual_seed(0)
    result = compare(recorded(script), run(script).replay)
    assert result.first is None and result.matched["node order"] > 40


@pytest.mark.parametrize("name", ["odd_tensors", "hooks_stay_themselves", "compiled"])
def test_every_view_shows_every_step(run, name):
    replay = run(CORNERS[name]).replay
    for step in range(1, replay.totals()[0] + 1):
        line, why, *_ = everything_shown(replay, step)
        assert line.text and "unknown" not in line.text + why.text


def test_writes_and_cuts_are_seen_at_their_lines_and_only_on_request(run):
    script = CORNERS["writes_and_cuts"]
    lines = enumerate(script.read_text().splitlines(), 1)
    marked = [(number, line.rpartition("# ")[2]) for number, line in lines if "  # " in line]
    kinds = events.Written | events.Cut | events.GradMissing | events.Tracking
    seen = all_of(run(script, "watched").replay, kinds)
    assert [(each.at[1], each.__struct_config__.tag) for each in seen if each.step] == marked

    unwatched = run(script).replay
    assert [each.inferred for each in all_of(unwatched, kinds)] == [True]  # the optimizer's step
    assert next(listing.timeline(unwatched)) == "torch, writes not seen"


def test_hooks_are_found_and_lost_without_a_handle(run):
    replay = run(CORNERS["hooks_stay_themselves"]).replay
    fired = {(firing.hook, firing.origin) for firing in listing.firings(replay)}
    assert fired == {("double", "user"), ("by_hand", "user"), ("L1Unstructured", "engine")}
    assert [removal.inferred for removal in all_of(replay, events.Removed)] == [True]


def test_each_thread_and_each_nested_pass_keeps_its_own_visits(run):
    replay = run(CORNERS["threads_and_workers"]).replay
    passes = [history for segment in replay.segments() for history in segment.passes.values()]
    assert sorted(len(history.visits) for history in passes) == [2] * 66 + [3] * 60
    assert max(history.span.depth for history in passes) == 3 * 65  # a pass, a visit and a firing


def test_forked_workers_write_nothing(run):
    replay = run(CORNERS["threads_and_workers"]).replay
    assert all_of(replay, events.Module) == []
    steps = [event.step for event in all_of(replay, events.Event) if event.step]
    assert steps == list(range(1, len(steps) + 1))
