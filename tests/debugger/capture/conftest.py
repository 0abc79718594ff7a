"""Tests here run on both recorders, through the `engine` fixture."""

import sys
from typing import Any, NamedTuple

import pytest

import teachgrad
from tests.oracle import pytorch


class Engine(NamedTuple):
    name: str
    torch: Any

    def record(self, **settings):
        return teachgrad.record(engine=self.name, **settings)


@pytest.fixture(params=["teachgrad", pytest.param("torch", marks=pytest.mark.pytorch)])
def engine(request):
    outer = sys.gettrace()  # a coverage tool's
    sys.settrace(None)
    yield Engine(request.param, teachgrad if request.param == "teachgrad" else pytorch())
    sys.settrace(outer)
