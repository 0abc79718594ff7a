"""Autocast on the CPU gives PyTorch's types, graphs and numbers."""

import io
import subprocess
import sys
import threading

import pytest

import teachgrad
from tests.core.operators.cases import Case, evaluate, gradients, tracked_in, weights_for
from tests.oracle import agree, graph_of, namespace, pytorch

# `h` makes a tensor of the lower precision.
CASES = """
    f32(2,3) @ f32(3,2)
    f32(2,2,3) @ f32(3,2)
    f32(2,2,3) @ f32(2,3,2)
    f32(3) @ f32(3)
    f32(2,3).mv(f32(3))
    f32(2,3).mm(h(3,2))
    f(2,3) @ f(3,2)
    torch.addmm(f32(2), f32(2,3), f32(3,2))
    torch.baddbmm(f32(2), f32(1,2,3), f32(1,3,2))
    f32(2,2).clone().addmm_(f32(2,3), f32(3,2))
    torch.einsum('ab,cb->ac', f32(2,3), h(2,3))
    torch.tensordot(f32(2,3), f32(3,2), 1)
    torch.linalg.vecdot(f32(2,3), f32(3))
    F.linear(f32(2,3), f32(4,3), f32(4))
    F.linear(f32(2,2,3), f32(4,3))
    F.conv2d(f32(1,2,4,4), f32(3,2,2,2), f32(3))
    F.conv_transpose1d(h(2,4), f32(2,3,2))
    F.prelu(f32(2,3), f32(3))
    F.scaled_dot_product_attention(f32(1,2,3,4), f32(1,2,3,4), h(1,2,3,4), is_causal=True)
    F.cross_entropy(h(3,4), labels(4,3), label_smoothing=0.1)
    F.nll_loss(h(3,4), labels(4,3), c(4).abs().float())
    F.mse_loss(h(3), f32(3))
    F.mse_loss(h(3), h(3))
    F.l1_loss(h(3), f32(3))
    F.huber_loss(h(3), f32(3))
    F.smooth_l1_loss(h(3), f32(3))
    F.kl_div(h(3), c(3).abs().float(), reduction='sum')
    F.binary_cross_entropy(h(3).sigmoid(), bools(3).float())
    F.binary_cross_entropy_with_logits(h(3), bools(3).float())
    F.layer_norm(h(2,5), (5,), f32(5), f32(5))
    F.batch_norm(h(6,3), None, None, f32(3), f32(3), True)
    F.group_norm(h(2,4,3), 2, f32(4), f32(4))
    F.pad(h(1,2,4), (1,1), 'reflect')
    F.avg_pool3d(h(1,2,2,2), 2)
    h(2,3).softmax(1), h(3).exp(), h(3).sum(), h(3) + f32(3)
    h(3).prod(), h(2,2).trace()
    torch.cat([h(2), f32(2)]), torch.stack([h(2), h(2)])
    torch.fft.rfft(h(4))
    torch.linalg.inv(h(2,2) + 3 * torch.eye(2).to(h(1).dtype))
""".strip().splitlines()


@pytest.mark.pytorch
@pytest.mark.parametrize("lower", ["bfloat16", "float16"])
@pytest.mark.parametrize("source", [line.strip() for line in CASES])
def test_policy(source, lower):
    def program(torch):
        dtype = getattr(torch, lower)
        case = Case("", f"(lambda h: [{source}])(lambda *size: f32(*size).to({dtype}))")
        with torch.autocast("cpu", dtype):
            value, leaves = evaluate(torch, case)
        outputs = tracked_in(value)
        grads = gradients(torch, outputs, leaves, weights_for(torch, outputs, 0))
        return value, [graph_of(each) for each in outputs], grads

    agree(program, 0.1 if lower == "bfloat16" else 0.02)


@pytest.mark.pytorch
@pytest.mark.parametrize("caches", [True, False])
def test_a_weight_is_cast_once_per_block(caches):
    def program(torch):
        layer, x = torch.nn.Linear(3, 3), torch.randn(2, 3)
        with torch.autocast("cpu", cache_enabled=caches):
            with torch.no_grad():
                layer(x)
            twice = layer(layer(x))
            with torch.no_grad():
                layer.weight.zero_()
            stale = layer(x)
        with torch.autocast("cpu"):
            return graph_of(twice), stale, layer(x)

    agree(program, 0.02)


@pytest.mark.pytorch
def test_settings_nest_and_are_restored():
    def program(torch):
        seen = []

        def look():
            seen.append([torch.is_autocast_enabled("cpu"), torch.get_autocast_dtype("cpu")])
            seen.append((torch.ones(2, 2) @ torch.ones(2, 2)).dtype)

        with pytest.raises(KeyError), torch.autocast("cpu", torch.float16):
            look()
            with torch.autocast("cpu", enabled=False):
                look()
            torch.autocast("cpu")(look)()
            other = threading.Thread(target=look)
            other.start()
            other.join()
            raise KeyError
        look()
        with torch.cpu.amp.autocast():
            look()
        with torch.autocast("cpu", torch.float32), torch.autocast("mps"):
            look()
        return seen

    agree(program)


@pytest.mark.pytorch
@pytest.mark.parametrize("cast_inputs", [None, "float32"])
def test_custom_functions(cast_inputs):
    def program(torch):
        seen = []

        class Square(torch.autograd.Function):
            @staticmethod
            @torch.amp.custom_fwd(
                device_type="cpu", cast_inputs=cast_inputs and getattr(torch, cast_inputs)
            )
            def forward(ctx, x):
                seen.append(x.dtype)
                ctx.save_for_backward(x)
                return x @ x.float()

            @staticmethod
            @torch.amp.custom_bwd(device_type="cpu")
            def backward(ctx, grad):
                seen.append(torch.is_autocast_enabled("cpu"))
                return grad @ ctx.saved_tensors[0].float().T

        x = torch.randn(2, 2, requires_grad=True)
        with torch.autocast("cpu"):
            y = Square.apply(x.bfloat16())
        y.sum().backward()
        return seen, y, x.grad

    agree(program, 0.02)


@pytest.mark.parametrize("reentrant", [True, False])
def test_checkpoint_recomputes_under_the_same_autocast(reentrant):
    from teachgrad.utils.checkpoint import checkpoint

    teachgrad.manual_seed(0)
    layer, x = teachgrad.nn.Linear(3, 3), teachgrad.randn(2, 3, requires_grad=True)
    grads = []
    for run in layer, lambda x: checkpoint(layer, x, use_reentrant=reentrant):
        layer.zero_grad()
        with teachgrad.autocast("cpu"):
            y = run(x)
        assert y.dtype is teachgrad.bfloat16
        y.square().sum().backward()
        grads.append(layer.weight.grad.tolist())
    assert grads[0] == grads[1]


@pytest.mark.pytorch
def test_under_the_transforms():
    def program(torch):
        w, x = torch.randn(3, 3), torch.randn(4, 2, 3)

        def loss(w, x):
            return torch.nn.functional.linear(x, w).float().square().sum()

        with torch.autocast("cpu"):
            per_sample = torch.func.vmap(torch.func.grad(loss), (None, 0))(w, x)
            return per_sample, torch.func.jvp(lambda w: x[0].mm(w), (w,), (w,))

    agree(program, 0.05)


@pytest.mark.pytorch
@pytest.mark.parametrize("lower", ["bfloat16", "float16"])
def test_a_pruned_model_trains_as_in_pytorch(lower):
    def program(torch):
        nn = namespace(torch)["nn"]
        prune = __import__(f"{torch.__name__}.nn.utils.prune", fromlist=["prune"])
        model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(36, 3))
        prune.l1_unstructured(model[3], "weight", 0.5)
        optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
        scaler = torch.amp.GradScaler("cpu", 2.0**20, growth_interval=3)
        x, labels, log = torch.randn(8, 1, 5, 5), torch.randint(3, (8,)), []
        for _ in range(10):
            optimizer.zero_grad()
            with torch.autocast("cpu", getattr(torch, lower)):
                loss = nn.functional.cross_entropy(model(x), labels)
            scaler.scale(loss).backward()
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            scaler.step(optimizer)
            scaler.update()
            log.append([loss.item(), scaler.get_scale()])
        return log, scaler.state_dict()

    agree(program, 1e-3)


def test_the_scaler_refuses_calls_out_of_order():
    weight = teachgrad.ones(2, requires_grad=True)
    optimizer, scaler = teachgrad.optim.SGD([weight], 1.0), teachgrad.amp.GradScaler("cpu")
    with pytest.raises(AssertionError, match="No inf checks"):
        scaler.step(optimizer)
    scaler.scale(weight.sum()).backward()
    scaler.unscale_(optimizer)
    with pytest.raises(RuntimeError, match=r"unscale_\(\) has already been called"):
        scaler.unscale_(optimizer)
    scaler.step(optimizer)
    with pytest.raises(RuntimeError, match=r"step\(\) has already been called"):
        scaler.step(optimizer)
    assert weight.tolist() == [0, 0]


@pytest.mark.skipif(teachgrad.cuda.is_available(), reason="about a machine without a GPU")
def test_without_a_gpu_the_cuda_forms_do_nothing():
    with pytest.warns(Warning) as caught, teachgrad.cuda.amp.autocast():
        assert not teachgrad.is_autocast_enabled()
        assert teachgrad.cuda.amp.GradScaler().get_scale() == 1
    assert sum("CUDA is not available" in str(each.message) for each in caught) == 2


@pytest.mark.pytorch
@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("name", ["bfloat16", "complex64", "complex128"])
def test_files_go_both_ways(name, zipped):
    for writer, reader in (teachgrad, pytorch()), (pytorch(), teachgrad):
        writer.manual_seed(0)
        values, file = writer.randn(3, 4, dtype=getattr(writer, name)), io.BytesIO()
        saved = [values, values.T[1:], values.conj() if zipped else values]
        writer.save(saved, file, _use_new_zipfile_serialization=zipped)
        file.seek(0)
        for loaded, original in zip(reader.load(file), saved, strict=True):
            assert (repr(loaded), loaded.tolist()) == (repr(original), original.tolist())


def test_only_bfloat16_needs_ml_dtypes():
    program = """
import sys; sys.modules["ml_dtypes"] = None
import teachgrad as torch
with torch.autocast("cpu", torch.float16):
    print(torch.nn.Linear(2, 2)(torch.ones(2)).dtype, torch.bfloat16)
torch.ones(2).bfloat16()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "torch.float16 torch.bfloat16\n"
    assert "bfloat16 needs the package ml_dtypes" in done.stderr
