"""Parameters and buffers, and the layers that leave their shapes open until the first call."""

import copy
import pickle

import pytest

import teachgrad
from tests.oracle import agree


def lazy_model(nn):
    convolution = nn.LazyConv2d(4, kernel_size=3, groups=2), nn.LazyBatchNorm2d()
    return nn.Sequential(*convolution, nn.Flatten(), nn.LazyLinear(3), nn.LazyLinear(2, bias=False))


@pytest.mark.pytorch
def test_parameters_and_buffers():
    def program(torch):
        nn, data = torch.nn, torch.ones(2)
        module = nn.Module()
        module.weight, module.count = nn.Parameter(data), nn.Buffer(torch.zeros(1))
        module.frozen = nn.Parameter(torch.arange(2), requires_grad=False)
        module.scratch = nn.Buffer(torch.zeros(1), persistent=False)
        data += 1
        made = module.weight, module.weight * 2, copy.deepcopy(module.weight), nn.Parameter()
        kinds = [type(each).__name__ for each in (*made, module.weight.data, module.count)]
        return kinds, [repr(each) for each in made], dict(module.state_dict()), module.scratch

    agree(program)


@pytest.mark.pytorch
def test_lazy_layers_become_ordinary_ones_and_train():
    def program(torch):
        model = lazy_model(torch.nn).double()
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        before = repr(model), repr(model[3].weight), list(model.state_dict())
        model(torch.rand(3, 2, 4, 4).double()).square().sum().backward()
        optimizer.step()
        hooks = [len(layer._forward_pre_hooks) for layer in model]
        return before, repr(model), dict(model.state_dict()), hooks

    agree(program)


@pytest.mark.pytorch
def test_loading_settles_the_shapes():
    def program(torch):
        trained, fresh, batch = lazy_model(torch.nn), lazy_model(torch.nn), torch.rand(3, 2, 4, 4)
        fresh.load_state_dict(trained.state_dict())
        trained(batch)
        fresh.load_state_dict(trained.state_dict())
        return fresh(batch), dict(fresh.state_dict())

    agree(program)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_initialised_apart_from_the_original(duplicate):
    original = teachgrad.nn.LazyLinear(2)
    twin = duplicate(original)
    twin(teachgrad.ones(1, 3))
    assert type(twin) is teachgrad.nn.Linear
    assert not twin._forward_pre_hooks
    assert original(teachgrad.ones(1, 5)).shape == (1, 2)


def test_using_a_placeholder_is_explained():
    layer = teachgrad.nn.LazyLinear(2)
    with pytest.raises(ValueError, match="uninitialized parameter"):
        layer.weight.numel()
    with pytest.raises(RuntimeError, match="one batch first"):
        len(layer.bias.shape)
