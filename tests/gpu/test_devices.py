"""Moving, mixing, printing and saving tensors, and the functions of `torch.cuda`."""

import copy
import io
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import teachgrad as torch
from teachgrad import nn
from teachgrad.core.arrays import gpu

pytestmark = pytest.mark.gpu

CPU = torch.device("cpu")
MIXING = "Expected all tensors to be on the same device"


def test_a_move_is_a_node_and_the_gradient_comes_back(cuda):
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x.to(cuda, torch.float64)
    assert (y.device, y.is_cuda, y.is_cpu, y.get_device()) == (cuda, True, False, cuda.index)
    assert type(y.grad_fn).__name__ == "ToCopyBackward0"
    assert y.to(cuda) is y and y.cuda(cuda) is y
    (slope,) = torch.autograd.grad((y**3).cpu().sum(), x, create_graph=True)
    slope.sum().backward()
    assert (slope.device, slope.tolist(), x.grad.tolist()) == (CPU, [3, 12], [6, 12])


def test_cuda_alone_means_the_current_gpu(cuda):
    before = torch.cuda.current_device()
    with torch.cuda.device(cuda):
        assert torch.ones(1).cuda().device == torch.zeros(1, device="cuda").device == cuda
        assert torch.cuda.FloatTensor([1]).type() == "torch.cuda.FloatTensor"
    assert torch.cuda.current_device() == before
    assert torch.arange(3).to(cuda).to(0).to(cuda.index).tolist() == [0, 1, 2]
    with pytest.raises(RuntimeError, match="invalid device ordinal"):
        torch.ones(1, device=f"cuda:{cuda.index + 1}")


@pytest.mark.parametrize(
    "source",
    [
        torch.arange(24.0).view(2, 3, 4).permute(2, 0, 1),
        torch.arange(24).view(1, 2, 3, 4).contiguous(memory_format=torch.channels_last),
        torch.arange(12.0).view(3, 4)[:, ::2],
        torch.ones(3, dtype=torch.bool).expand(2, 3),
        torch.tensor(1.5, dtype=torch.float16),
        torch.zeros(0, 3),
    ],
    ids=["permuted", "channels last", "gaps", "expanded", "0-d", "empty"],
)
def test_a_move_lays_memory_out_as_a_clone_does(cuda, source):
    for moved in source.to(cuda), source.to(cuda).cpu():
        assert (moved.tolist(), moved.stride()) == (source.tolist(), source.clone().stride())


def test_copy_takes_values_from_any_device_and_sends_the_gradient_there(cuda):
    source = torch.tensor([1.0, 2.0], requires_grad=True)
    target = torch.zeros(2, 2, device=cuda).copy_(source)
    assert type(target.grad_fn).__name__ == "CopyBackwards"
    home = torch.zeros(3)
    home[:2], home[2] = target[0], target.sum()
    home.sum().backward()
    assert (home.tolist(), source.grad.tolist(), source.grad.device) == ([1, 2, 6], [3, 3], CPU)


@pytest.mark.parametrize(
    "mix",
    [
        lambda here, there: here + there,
        lambda here, there: there.mul_(here),
        lambda here, there: here @ there,
        lambda here, there: here * there.sum(),
        lambda here, there: here.sum().add_(there.sum()),
        lambda here, there: torch.cat([there, here]),
        lambda here, there: there.masked_fill(here > 0, 0),
        lambda here, there: there.gather(0, here.long()),
        lambda here, there: nn.Linear(2, 2)(there),
        lambda here, there: nn.functional.cross_entropy(there, here[0].long()),
    ],
)
def test_mixing_devices_raises(cuda, mix):
    with pytest.raises(RuntimeError, match=MIXING) as raised:
        mix(torch.ones(2, 2), torch.ones(2, 2, device=cuda))
    assert "cpu" in str(raised.value) and str(cuda) in str(raised.value)


def test_two_gpus_do_not_mix(traffic):
    with pytest.raises(RuntimeError, match="cuda:0 and cuda:1"):
        torch.ones((), device=0) + torch.ones(2, device=1)


def test_a_0d_cpu_tensor_mixes_and_gets_its_gradient_on_the_cpu(cuda):
    scale = torch.tensor(2.0, dtype=torch.float64, requires_grad=True)
    result = scale * torch.ones(3, device=cuda) + scale
    assert (result.device, result.dtype) == (cuda, torch.float32)
    result.sum().backward()
    assert (scale.grad.device, scale.grad.item()) == (CPU, 6)


def test_indices_may_be_on_the_cpu_and_are_checked(cuda):
    values = torch.arange(4.0, device=cuda)
    assert values[torch.tensor([3, 0])].tolist() == [3, 0]
    assert values[torch.arange(4) > 1].tolist() == [2, 3]
    with pytest.raises(RuntimeError, match="indices should be either on cpu"):
        torch.ones(4)[values.long()]
    with pytest.raises(IndexError, match="out of bounds"):
        values[torch.tensor([4], device=cuda)]


def test_reading_values(cuda):
    x = torch.tensor([1.0, 2.5], device=cuda, requires_grad=True)
    assert repr(x) == f"tensor([1.0000, 2.5000], device='{cuda}', requires_grad=True)"
    assert "..." in repr(torch.arange(2000, device=cuda))
    assert (f"{x[1]:.2f}", x.numpy(force=True).tolist(), 2.5 in x) == ("2.50", [1, 2.5], True)
    assert torch.tensor([x[0], x[1]]).device == CPU
    for convert in torch.Tensor.numpy, np.asarray:
        with pytest.raises(TypeError, match=r"Tensor\.cpu\(\)"):
            convert(x.detach())


def test_another_librarys_gpu_array_is_refused():
    foreign = SimpleNamespace(
        __cuda_array_interface__={}, __dlpack__=None, __dlpack_device__=lambda: (2, 0)
    )
    for read in torch.tensor, torch.from_dlpack:
        with pytest.raises(NotImplementedError, match="GPU"):
            read(foreign)


def test_a_module_moves_in_place(cuda):
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
    weight = model[0].weight
    model(torch.randn(3, 2)).sum().backward()
    assert model.to(cuda) is model and model[0].weight is weight and weight.is_leaf
    assert {each.device for each in [*model.state_dict().values(), weight.grad]} == {cuda}
    model(torch.randn(3, 2, device=cuda)).sum().backward()
    assert model.cpu()[0].weight.grad.device == CPU


def test_the_default_device(cuda):
    torch.set_default_device(cuda)
    try:
        assert torch.get_default_device() == nn.Linear(1, 1).weight.device == cuda
        with CPU:
            on_host = torch.ones(2)
        assert torch.zeros_like(on_host).device == on_host.new_ones(1).device == CPU
    finally:
        torch.set_default_device(None)
    assert torch.ones(1).device == CPU


@pytest.mark.parametrize("zipped", [True, False])
def test_saving_keeps_devices_and_sharing_and_map_location_changes_them(cuda, zipped):
    whole, file = torch.arange(6.0, device=cuda), io.BytesIO()
    window = whole.as_strided((2, 2), (1, 2), 1)
    torch.save([whole, window, torch.ones(1)], file, _use_new_zipfile_serialization=zipped)
    for map_location, expected in [
        (None, [cuda, cuda, CPU]),
        ("cpu", [CPU] * 3),
        (cuda, [cuda] * 3),
        ({str(cuda): "cpu", "cpu": str(cuda)}, [CPU, CPU, cuda]),
        (lambda storage, _: storage.cuda(cuda.index), [cuda] * 3),
    ]:
        loaded = torch.load(io.BytesIO(file.getvalue()), map_location)
        loaded[0].neg_()
        assert [each.device for each in loaded] == expected
        assert loaded[1].tolist() == (-window).tolist()


def test_state_loads_across_devices(cuda):
    trained, fresh = nn.Linear(2, 1), nn.Linear(2, 1).to(cuda)
    first, second = (torch.optim.Adam(each.parameters()) for each in (trained, fresh))
    trained(torch.ones(2)).backward()
    first.step()
    fresh.load_state_dict(trained.state_dict())
    second.load_state_dict(first.state_dict())
    assert (fresh.weight.device, fresh.weight.tolist()) == (cuda, trained.weight.tolist())
    state = second.state[fresh.weight]
    assert (state["exp_avg"].device, state["step"].device) == (cuda, CPU)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_stay_on_the_device(cuda, duplicate):
    for x in torch.arange(6.0, device=cuda)[2::2], nn.Parameter(torch.ones(2, 3, device=cuda).t()):
        twin = duplicate(x)
        assert (twin.device, twin.tolist(), twin.stride()) == (cuda, x.tolist(), x.stride())
        assert twin.data_ptr() != x.data_ptr()


def test_gradcheck_anomaly_mode_and_assert_close(cuda):
    x = torch.rand(2, 2, dtype=torch.float64, device=cuda).add(1).requires_grad_()
    assert torch.autograd.gradgradcheck(lambda a: a.log() @ a, x)
    torch.testing.assert_close(x, x.cpu(), check_device=False)
    with pytest.warns(), pytest.raises(RuntimeError, match="nan"), torch.autograd.detect_anomaly():
        (-x).sqrt().sum().backward()


def test_a_seed_gives_the_same_numbers_on_every_device(cuda):
    torch.manual_seed(3)
    expected = torch.randn(20).tolist()
    torch.cuda.manual_seed_all(3)
    state = torch.cuda.get_rng_state_all()
    assert torch.randn(20, device=cuda).tolist() == expected
    torch.cuda.set_rng_state_all(state)
    assert torch.randn(20, device=cuda).tolist() == expected
    generator = torch.Generator(cuda).manual_seed(3)
    assert torch.randn(20, device=cuda, generator=generator).tolist() == expected


def test_memory_is_counted_and_given_back(cuda):
    torch.cuda.reset_peak_memory_stats(cuda)
    before = torch.cuda.memory_allocated(cuda)
    window = torch.zeros(2**20, device=cuda).as_strided((2,), (3,))
    assert torch.cuda.memory_allocated(cuda) == before + 2**22
    del window
    torch.cuda.empty_cache()
    assert torch.cuda.memory_allocated(cuda) == before
    assert torch.cuda.memory_reserved(cuda) <= torch.cuda.max_memory_allocated(cuda) - 2**22


@pytest.mark.parametrize(
    "allocate",
    [
        lambda x: x.new_zeros(2**24),
        lambda x: x[:, None] * x,
        lambda x: torch.zeros(2**24).to(x),
    ],
    ids=["creating", "computing", "moving"],
)
def test_running_out_of_memory_leaves_the_engine_usable(cuda, allocate):
    x, pool = torch.ones(2**12, device=cuda, requires_grad=True), gpu.cupy.get_default_memory_pool()
    torch.cuda.empty_cache()
    gpu.run(cuda.index, pool.set_limit, torch.cuda.memory_reserved(cuda) + 2**22)
    try:
        with pytest.raises(torch.cuda.OutOfMemoryError, match="CUDA out of memory"):
            allocate(x)
        (x * x).sum().backward()
    finally:
        gpu.run(cuda.index, pool.set_limit, 0)
    assert x.grad[0].item() == 2 and issubclass(torch.OutOfMemoryError, RuntimeError)


def test_asking_about_the_gpu_and_timing_it(cuda):
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    with pytest.raises(ValueError, match="recorded"):
        start.elapsed_time(end)
    end.record()
    torch.accelerator.synchronize()
    assert end.query() and start.elapsed_time(end) >= 0
    free, total = torch.cuda.mem_get_info(cuda)
    assert 0 < free <= total and torch.cuda.get_device_properties(cuda).total_memory > 0
    assert torch.cuda.get_device_name(cuda) and len(torch.cuda.get_device_capability(cuda)) == 2
    assert torch.accelerator.current_accelerator() == torch.device("cuda")
    with pytest.raises(ValueError, match="Expected a cuda device"):
        torch.cuda.synchronize("cpu")
