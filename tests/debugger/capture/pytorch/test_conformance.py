"""Recording changes nothing in real PyTorch, and its trace tells what teachgrad's does."""

import pytest

import teachgrad
from teachgrad.debugger.diff import compare
from teachgrad.debugger.diff.report import report
from teachgrad.debugger.views import listing
from tests.debugger.capture.pytorch.runs import Runs
from tests.scripts import CASES, EXAMPLES, label, recorded

pytestmark = pytest.mark.pytorch
each_script = pytest.mark.parametrize("script", CASES + EXAMPLES, ids=label)
# The engines take different ways through a transform: teachgrad has nodes for batching, say.
COMPARABLE = [script for script in CASES + EXAMPLES if script.parent.name != "transforms"]
both_ways = pytest.mark.parametrize("mode", ["recorded", "watched"])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return Runs(CASES + EXAMPLES, tmp_path_factory.mktemp("runs"))


@each_script
@both_ways
def test_recording_changes_neither_output_nor_gradients(run, script, mode):
    plain, watched = run(script, "plain"), run(script, mode)
    assert (watched.output, watched.error) == (plain.output, "")
    assert watched.gradients == plain.gradients
    last = watched.replay.at(watched.replay.totals()[0]).event
    assert last.cut_short == ""


@pytest.mark.parametrize("script", COMPARABLE, ids=label)
def test_the_engines_do_not_differ(run, script):
    teachgrad.manual_seed(0)
    ours = recorded(script)
    for mode in "recorded", "watched":
        theirs = run(script, mode).replay
        result = compare(ours, theirs)
        assert result.first is None, "\n".join(report(result, (ours, theirs)))
        assert not result.is_partial
        assert "unknown" not in "".join(listing.timeline(theirs, explained=True))
