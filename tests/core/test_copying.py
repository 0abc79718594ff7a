"""`copy`, `deepcopy` and `pickle` on tensors, and memory that is shared with NumPy."""

import copy
import pickle

import numpy as np
import pytest

import teachgrad
from tests.oracle import agree

pytestmark = pytest.mark.pytorch

COPIERS = {
    "copy": lambda values: [copy.copy(value) for value in values],
    "deepcopy": copy.deepcopy,
    "pickle": lambda values: pickle.loads(pickle.dumps(values)),
}
each_way = pytest.mark.parametrize("copier", COPIERS.values(), ids=COPIERS)


@each_way
def test_geometry_and_what_still_shares_memory(copier):
    def program(torch):
        base = torch.arange(12.0).reshape(3, 4)
        twins = copier([base, base[1:, ::2], base.t(), base[0].expand(2, 4), base[1, 1], base[:0]])
        twins[0].add_(100)
        geometry = [(twin.stride(), twin.storage_offset(), twin._is_view()) for twin in twins]
        return base, twins, geometry

    agree(program)


@each_way
def test_gradients_attributes_and_classes(copier):
    def program(torch):
        leaves = [torch.ones(2, requires_grad=True), torch.nn.Parameter(torch.ones(2))]
        for leaf in leaves:
            leaf.grad, leaf.note = torch.ones(2), ["kept"]
            leaf.register_hook(abs)
        return [
            (type(twin).__name__, twin, twin.grad, vars(twin), bool(twin._backward_hooks))
            for twin in copier(leaves)
        ]

    agree(program)


@each_way
def test_a_result_is_refused_or_becomes_a_leaf(copier):
    def program(torch):
        try:
            return copier([torch.ones(2, requires_grad=True) * 2])[0].is_leaf
        except RuntimeError as error:
            return "graph leaves" in str(error)

    agree(program)


@each_way
def test_small_values(copier):
    def program(torch):
        values = [torch.int8, torch.strided, torch.channels_last, torch.device("cpu")]
        values += [torch.Size([2]), torch.__version__]
        return [(a == b, type(a) is type(b)) for a, b in zip(copier(values), values, strict=True)]

    agree(program)


@each_way
def test_a_generator_goes_on_from_where_it_was(copier):
    def program(torch):
        generator = torch.Generator().manual_seed(4)
        torch.randn(3, generator=generator)
        return [torch.randn(3, generator=each) for each in (*copier([generator]), generator)]

    agree(program)


@each_way
def test_a_tensor_on_numpys_memory(copier):
    def program(torch):
        array = np.arange(24.0).reshape(4, 6)
        sources = array[1:, ::2], array.T, array[::2].astype(np.int8)
        twins = copier([torch.from_numpy(each) for each in sources])
        array += 1
        return twins, [twin.stride() for twin in twins]

    agree(program)


def test_which_conversions_share_memory():
    def program(torch):
        array = np.zeros(2)
        made = [torch.tensor(array), torch.as_tensor(array), torch.from_numpy(array)]
        made += [torch.as_tensor(array, dtype=torch.float32), torch.DoubleTensor(array)]
        made += [torch.asarray(array), torch.asarray(array, copy=True), torch.from_dlpack(array)]
        array += 1
        made[0].numpy()[0] = 5
        return made, [each._version for each in made]

    agree(program)


def test_memory_crosses_to_pytorch_without_a_copy():
    ours = teachgrad.zeros(2)
    pytest.importorskip("torch").from_dlpack(ours).add_(1)
    assert ours.tolist() == [1, 1]
