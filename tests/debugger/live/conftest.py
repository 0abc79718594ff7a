import pytest

import teachgrad
from tests.oracle import pytorch


@pytest.fixture(params=["teachgrad", pytest.param("torch", marks=pytest.mark.pytorch)])
def engine(request):
    if request.param == "torch":
        pytorch()
    return request.param


@pytest.fixture
def torch(engine):
    return teachgrad if engine == "teachgrad" else pytorch()
