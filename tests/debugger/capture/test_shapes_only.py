"""With `values="shapes"`, no value of an argument is in a trace or in an export."""

import functools
import re
from collections import OrderedDict, namedtuple

import numpy as np
import pytest

MARKS = re.compile(r"(?i)secret|31337|4242\.5|5551\.5|1234\.5|77\.25")


def program(torch):
    class Layer(torch.nn.Linear):
        def forward(self, x, *args, **kwargs):
            y = torch.add(super().forward(x) * 4242.5, x.sum(), alpha=31337).clamp(max=5551.5)
            return {"SECRET_key": y, "loss": 77.25}

    x, layer = torch.tensor([[1234.5, 77.25]], requires_grad=True), Layer(2, 1)
    layer.register_forward_hook(lambda module, args, output: (output, "SECRET_returned"))
    layer.register_forward_pre_hook(functools.partial(lambda key, *args: None, "SECRET_bound"))
    optimizer = torch.optim.SGD(layer.parameters(), lr=77.25)
    optimizer.register_state_dict_post_hook(lambda optimizer, state: state)
    optimizer.register_step_pre_hook(lambda *args: None)
    nested = [31337, ("SECRET_item", {31337: 4242.5}), OrderedDict(SECRET_name=b"SECRET_bytes")]
    pair = namedtuple("Pair", "a b")("SECRET_field", np.array([5551.5]))
    with torch.autograd.graph.saved_tensors_hooks(lambda t: (t.detach(), "SECRET"), lambda p: p[0]):
        output, _ = layer(x, "SECRET_text", nested, pair, scale=4242.5, by=np.float32(5551.5))
    (output["SECRET_key"] ** 77.25).backward(torch.tensor([[1234.5]]))
    optimizer.step()
    optimizer.state_dict()


@pytest.mark.parametrize("suffix", ["jsonl", "html", "dot", "json"])
def test_no_marked_value_gets_out(engine, tmp_path, suffix):
    with engine.record(values="shapes", sources=False, watch_writes=True) as trace:
        program(engine.torch)
    path = tmp_path / f"run.{suffix}"
    (trace.save if suffix == "jsonl" else trace.export)(path)
    assert "PowBackward0" in str(trace)
    assert MARKS.findall(path.read_text("utf-8") + str(trace)) == []


def test_the_marks_would_be_found_otherwise(engine, tmp_path):
    with engine.record(sources=False) as trace:
        program(engine.torch)
    trace.save(tmp_path / "run.jsonl")
    assert len(set(MARKS.findall((tmp_path / "run.jsonl").read_text("utf-8")))) == 6
