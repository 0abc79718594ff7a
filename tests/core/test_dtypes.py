"""Complex numbers and bfloat16, beyond what the table of operations covers."""

import copy
import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest

import teachgrad
from tests.oracle import agree

NAMES = "bool int64 float16 bfloat16 float32 float64 complex64 complex128"


@pytest.mark.pytorch
def test_promotion():
    def program(torch):
        types = [getattr(torch, name) for name in NAMES.split()]
        operands = [torch.ones(size, dtype=each) for each in types for size in ((2,), ())]
        found = [
            str(torch.result_type(a, b))
            for a, b in itertools.product(operands, [*operands, 2.5, 1j])
        ]
        found += [str(torch.promote_types(*pair)) for pair in itertools.product(types, types)]
        return [name.replace("complex32", "complex64") for name in found]  # which teachgrad lacks

    agree(program)


@pytest.mark.pytorch
@pytest.mark.parametrize("name", ["bfloat16", "complex64", "complex128"])
def test_drawing_and_printing(name):
    def program(torch):
        dtype = getattr(torch, name)
        made = [
            torch.randn(size, dtype=dtype) for size in ((), (3,), (4, 9), (37,), (40, 40), (0,))
        ]
        made += [torch.rand(2, 5, dtype=dtype), torch.eye(2, dtype=dtype) * 1e5]
        made += [
            torch.tensor([1, np.nan, -np.inf], dtype=dtype),
            torch.linspace(0, 1, 4, dtype=dtype),
        ]
        made += [torch.nn.Linear(2, 2, dtype=dtype).weight, torch.nn.Linear(2, 2).to(dtype).bias]
        copies = [copy.deepcopy(made[1]), pickle.loads(pickle.dumps(made[1]))]
        return [repr(each) for each in (*made, *copies, torch.finfo(dtype))], made[
            0
        ].item() == made[0]

    agree(program)


@pytest.mark.pytorch
def test_gradients_print_with_pytorchs_signs_of_zero():
    def program(torch):
        z = torch.tensor([1 + 2j, -3j], requires_grad=True)
        losses = (z * 2).real.sum(), (z * z.conj()).real.sum(), z.imag.sum(), z.abs().sum()
        return [repr(torch.autograd.grad(loss, z)[0]) for loss in losses]

    agree(program)


@pytest.mark.pytorch
@pytest.mark.parametrize(
    "name", ["SGD", "Adam", "AdamW", "RMSprop", "Adagrad", "Adadelta", "LBFGS"]
)
def test_optimizers(name):
    def program(torch):
        z = torch.randn(3, dtype=torch.cdouble, requires_grad=True)
        settings = {"SGD": {"momentum": 0.9}, "Adam": {"amsgrad": True}, "LBFGS": {"max_iter": 2}}
        optimizer = getattr(torch.optim, name)([z], lr=0.05, **settings.get(name, {}))

        def closure():
            optimizer.zero_grad()
            loss = (z * z - 1j).abs().square().sum()
            loss.backward()
            return loss

        for _ in range(3):
            optimizer.step(closure)
            optimizer.load_state_dict(optimizer.state_dict()) if name != "LBFGS" else None
        return z, {} if name == "LBFGS" else dict(sorted(optimizer.state[z].items()))

    agree(program)


@pytest.mark.pytorch
def test_parts_can_be_written():
    def program(torch):
        z, x = torch.zeros(2, dtype=torch.cfloat), torch.randn(2, requires_grad=True)
        z.real.add_(1)
        z.imag = x
        z.real = z.real * 3
        z.abs().sum().backward()
        return z, x.grad

    agree(program)


@pytest.mark.pytorch
@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_nan_to_num_gives_the_largest_half(name):
    agree(lambda torch: torch.tensor([np.inf, -np.inf], dtype=getattr(torch, name)).nan_to_num())


@pytest.mark.parametrize(
    "derivative",
    [
        lambda z: teachgrad.func.grad(teachgrad.sum)(z),
        lambda z: teachgrad.func.jacrev(teachgrad.abs)(z),
        lambda z: teachgrad.func.jacfwd(teachgrad.fft.fft)(z.real),
        lambda z: teachgrad.autograd.functional.jacobian(teachgrad.exp, z),
        lambda z: teachgrad.autograd.functional.hessian(teachgrad.norm, z),
    ],
)
def test_what_has_no_single_jacobian_is_refused(derivative):
    with pytest.raises(RuntimeError, match="real"):
        derivative(teachgrad.tensor([1 + 2j, 3j]))


def test_a_tracked_write_through_a_part_is_refused():
    z = teachgrad.ones(2, dtype=teachgrad.cfloat, requires_grad=True).clone()
    with pytest.raises(RuntimeError, match="shows complex numbers as floats"):
        z.real.mul_(2)


def test_gradcheck_catches_a_missing_conjugate():
    class Square(teachgrad.autograd.Function):
        @staticmethod
        def forward(ctx, z, conjugates):
            ctx.slope = 2 * (z.conj() if conjugates else z)
            return z * z

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.slope, None

    teachgrad.manual_seed(0)
    z = teachgrad.randn(3, dtype=teachgrad.cdouble, requires_grad=True)
    assert teachgrad.autograd.gradcheck(Square.apply, (z, True))
    assert not teachgrad.autograd.gradcheck(Square.apply, (z, False), raise_exception=False)

    def mixed(z):
        return teachgrad.fft.fft(z.sin()) * z.abs(), z.angle()

    assert teachgrad.autograd.gradcheck(mixed, z, check_forward_ad=True)
    assert teachgrad.autograd.gradgradcheck(mixed, z)


@pytest.mark.parametrize(
    "first",
    [
        "torch.ones(1) * 1j",
        "torch.from_numpy(numpy.array([1j]))",
        "torch.fft.fft(torch.tensor([0.0, 1, 0, 0]))[3:]",
        "torch.ones(1).lerp(torch.full((1,), 2.0), -1 + 1j)",
    ],
)
def test_the_first_complex_tensor_of_a_program_is_noticed(first):
    program = f"""
import numpy, teachgrad as torch
w = {first}
z = w.clone().requires_grad_()
(z * w).real.backward()
print(z.grad.item().imag)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "-1.0\n", done.stderr
