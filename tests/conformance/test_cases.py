"""Each case prints what real PyTorch printed, which is kept beside it in a `.out` file."""

import pytest

from tests.scripts import CASES, label, output_of, traced

each_case = pytest.mark.parametrize("path", CASES, ids=label)


@each_case
def test_prints_what_pytorch_prints(path):
    assert output_of(path) == path.with_suffix(".out").read_text("utf-8")


@each_case
def test_prints_the_same_while_recorded(path):
    trace, output = traced(path)
    assert output == path.with_suffix(".out").read_text("utf-8")
    assert str(trace).endswith("the run ends")
