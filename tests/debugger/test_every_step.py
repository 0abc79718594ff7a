"""Every view, at every step of every conformance case and example."""

import pytest

from teachgrad.debugger.replay import Replay
from teachgrad.debugger.replay.hook_kinds import KINDS
from teachgrad.debugger.rules import RULES
from teachgrad.debugger.trace.kinds import HookKind
from teachgrad.debugger.views.listing import firings
from tests.debugger.shown import everything_shown
from tests.scripts import CASES, EXAMPLES, label, recorded


@pytest.mark.parametrize("path", CASES + EXAMPLES, ids=label)
def test_forwards_and_backwards_show_the_same_and_explain_each_step(path):
    replay = recorded(path)
    steps = range(1, replay.totals()[0] + 1)
    forwards = [everything_shown(replay, step) for step in steps]
    afresh = Replay(replay.file)
    assert [everything_shown(afresh, step) for step in reversed(steps)] == forwards[::-1]
    for line, why, *_ in forwards:
        assert line.text and len(why.text) > 15 and "unknown" not in line.text + why.text
        assert not why.rule or why.clause in why.wording in RULES[why.rule].text


def test_every_kind_of_hook_is_recorded_listed_and_explained(tmp_path):
    script = tmp_path / "optimizer_state.py"
    script.write_text(
        "import torch\n"
        "optimizer = torch.optim.SGD([torch.ones(1, requires_grad=True)], 0.1)\n"
        "for what in 'state_dict', 'load_state_dict':\n"
        "    for when in 'pre', 'post':\n"
        "        getattr(optimizer, f'register_{what}_{when}_hook')(lambda *args: None)\n"
        "optimizer.load_state_dict(optimizer.state_dict())\n"
    )
    fired = {firing.kind for path in [*CASES, script] for firing in firings(recorded(path))}
    assert fired | {"retain_grad"} == set(HookKind.__args__) == set(KINDS)
