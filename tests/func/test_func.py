"""`torch.func` and `forward_ad` give PyTorch's results, however they are nested."""

import copy
import importlib
import itertools

import pytest

import teachgrad
from tests.oracle import agree

pytestmark = pytest.mark.pytorch


def forward_ad(torch):
    return importlib.import_module(f"{torch.__name__}.autograd.forward_ad")


def transforms(torch):
    func = torch.func
    return {
        "grad": lambda f: func.grad(lambda x: f(x).sin().sum()),
        "jacrev": func.jacrev,
        "jacfwd": func.jacfwd,
        "jvp": lambda f: lambda x: func.jvp(f, (x,), (x.cos(),))[1],
        "vjp": lambda f: lambda x: (lambda y, back: back(y)[0])(*func.vjp(f, x)),
        "vmap": lambda f: lambda x: func.vmap(f, -1, -1)(torch.stack([x, x * x], -1)),
    }


NAMES = ["grad", "jacrev", "jacfwd", "jvp", "vjp", "vmap"]


@pytest.mark.parametrize(("outer", "middle"), [*itertools.product(NAMES, NAMES)])
@pytest.mark.parametrize("tracked", [False, True])
def test_three_deep_in_any_order(outer, middle, tracked):
    def program(torch):
        known, w = transforms(torch), torch.randn(2, 2).double().requires_grad_(tracked)

        def f(x):
            h = (w @ x).tanh() * x
            h[0] = x[0] * x[1].exp()
            return h.softmax(0) * x.square().sum()

        found = []
        for inner in NAMES:
            result = known[outer](known[middle](known[inner](f)))(torch.randn(2).double())
            found += [result, torch.autograd.grad(result.sum(), w) if tracked else None]
        return found

    agree(program)


def test_an_inner_derivative_does_not_see_the_outer_variable_move():
    def program(torch):
        grad, one = torch.func.grad, torch.tensor(1.0)

        def slope(f):
            return lambda x: torch.func.jvp(f, (x,), (one,))[1]

        pairs = itertools.product([grad, slope], repeat=2)
        return [d(lambda x, e=e: x * e(lambda y: x + y)(x))(one) for d, e in pairs]

    agree(program)


def small_cnn(nn):
    layers = nn.Conv2d(1, 3, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(3, 2, 2), nn.AvgPool2d(2)
    return nn.Sequential(*layers, nn.Flatten(), nn.LayerNorm(2), nn.Linear(2, 4)).double()


def test_per_sample_gradients():
    def program(torch):
        model, func = small_cnn(torch.nn), torch.func
        weights = {name: each.detach() for name, each in model.named_parameters()}

        def loss(weights, image, label):
            scores = func.functional_call(model, weights, image[None])
            return torch.nn.functional.cross_entropy(scores, label[None])

        images, labels = torch.randn(5, 1, 8, 8).double(), torch.tensor([0, 3, 1, 1, 2])
        both = func.grad_and_value(loss)
        return [
            func.vmap(both, (None, 0, 0), chunk_size=n)(weights, images, labels) for n in (None, 2)
        ]

    agree(program, 1e-5)


def test_per_sample_gradients_through_indices():
    def program(torch):
        def loss(table, words, target):
            rows = torch.nn.functional.embedding(words, table) * table[words].max(0).values
            return rows.sum(0).log_softmax(0)[target] + rows.gather(1, words[:, None] % 3).sum()

        words, targets = torch.tensor([[0, 4], [2, 2], [1, 3]]), torch.tensor([[0], [2], [1]])
        gradient = torch.func.grad(lambda *args: loss(*args).sum())
        return torch.vmap(gradient, (None, 0, 0))(torch.randn(5, 3), words, targets)

    agree(program)


def test_an_ensemble_trains():
    def program(torch):
        models, func = [small_cnn(torch.nn) for _ in range(3)], torch.func
        state, base = func.stack_module_state(models), copy.deepcopy(models[0])
        run = func.vmap(lambda state, x: func.functional_call(base, state, x), (0, None))
        out = run(state, torch.randn(2, 1, 8, 8).double())
        out.square().sum().backward()
        return out, [each.grad for each in state[0].values()]

    agree(program, 1e-5)


def test_maml():
    def program(torch):
        nn, func = torch.nn, torch.func
        model = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 1))
        weights, optimizer = dict(model.named_parameters()), torch.optim.Adam(model.parameters())

        def loss(weights, x, y):
            return nn.functional.mse_loss(func.functional_call(model, weights, x), y)

        def after_adapting(x, y):
            grads = func.grad(loss)(weights, x[:3], y[:3])
            return loss({k: w - 0.1 * grads[k] for k, w in weights.items()}, x[3:], y[3:])

        for _ in range(3):
            x = torch.randn(4, 6, 1)
            optimizer.zero_grad()
            func.vmap(after_adapting)(x, x.sin()).mean().backward()
            optimizer.step()
        return weights

    agree(program)


def test_trees_argnums_and_aux():
    def program(torch):
        func, x, y = torch.func, {"a": torch.randn(2), "b": [torch.randn(())]}, torch.randn(3)

        def f(x, scale, y):
            return {"out": (x["a"].sum() * y * scale, x["b"][0] ** 2)}, [y + 1]

        def total(x, scale, y):
            return f(x, scale, y)[0]["out"][0].square().sum()

        jacobians = [jac(f, (0, 2), has_aux=True)(x, 2, y) for jac in (func.jacrev, func.jacfwd)]
        return jacobians, func.hessian(total, (0, 2))(x, 2, y), func.grad(total, 2)(x, 2, y)

    agree(program)


def test_functional_call_follows_ties_and_restores():
    def program(torch):
        model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
        model[1].weight = model[0].weight
        call, given, x = torch.func.functional_call, {"0.weight": torch.eye(2)}, torch.ones(2)
        with pytest.raises(RuntimeError, match="Missing key"):
            call(model, given, x, strict=True)
        found = call(model, given, x), call(model, given, x, tie_weights=False)
        return found, model.state_dict(), type(model[0].weight).__name__

    agree(program)


@pytest.mark.parametrize("rule", ["generated", "written"])
def test_a_custom_function_under_every_transform(rule):
    def program(torch):
        class Cube(torch.autograd.Function):
            generate_vmap_rule = rule == "generated"

            @staticmethod
            def forward(x):
                return x**3

            @staticmethod
            def setup_context(ctx, inputs, output):
                ctx.save_for_backward(*inputs)
                ctx.save_for_forward(*inputs)

            @staticmethod
            def backward(ctx, grad):
                return grad * 3 * ctx.saved_tensors[0] ** 2

            jvp = backward

        if rule == "written":
            Cube.vmap = staticmethod(lambda info, dims, x: (Cube.apply(x), dims[0]))
        known, x = transforms(torch), torch.randn(2).double()
        pairs = itertools.product(NAMES, ["grad", "jacrev", "vmap"])
        found = [known[outer](known[inner](Cube.apply))(x) for outer, inner in pairs]
        checked = torch.autograd.gradcheck(Cube.apply, x.requires_grad_(), check_forward_ad=True)
        return found, torch.func.jacfwd(Cube.apply)(x), checked

    agree(program)


def test_gradcheck_finds_a_wrong_jvp():
    class Double(teachgrad.autograd.Function):
        forward = backward = staticmethod(lambda ctx, x: x * 2)
        jvp = staticmethod(lambda ctx, tangent: tangent * 3)

    x = teachgrad.ones(2).double().requires_grad_()
    assert teachgrad.autograd.gradcheck(Double.apply, x)
    with pytest.raises(RuntimeError, match="computed with forward mode mismatch"):
        teachgrad.autograd.gradcheck(Double.apply, x, check_forward_ad=True)


def test_tangents_follow_writes_through_views():
    def program(torch):
        ad = forward_ad(torch)
        with ad.dual_level():
            x = ad.make_dual(torch.randn(3), torch.randn(3))
            grid = torch.zeros(3, 3)
            column, corner = grid[:, 1], grid.t()[2:, :2]
            grid[1] = x * x
            grid.diagonal().mul_(x).exp_()
            column.add_(x.sin())
            x[0] = 5
            return [tuple(ad.unpack_dual(each)) for each in (grid, column, corner, x)]

    agree(program)


def test_forward_over_reverse_with_duals():
    def program(torch):
        ad, x = forward_ad(torch), torch.randn(3, requires_grad=True)
        with ad.dual_level():
            dual = ad.make_dual(x, torch.randn(3))
            y = (dual * 2).mul_(dual).sigmoid_().exp().sum()
            return ad.unpack_dual(torch.autograd.grad(y, dual)[0]).tangent.detach()

    agree(program)


@pytest.mark.parametrize("strategy", ["forward-mode", "reverse-mode"])
def test_vectorized_jacobians_and_hessians(strategy):
    def program(torch):
        functional, inputs = torch.autograd.functional, (torch.randn(2, 2), torch.randn(2))
        jacobian = functional.jacobian(
            lambda a, b: ((a @ b).tanh(), b.sum()), inputs, vectorize=True, strategy=strategy
        )
        hessian = functional.hessian(
            lambda a, b: (a @ b).tanh().sum(), inputs, False, False, True, strategy
        )
        return jacobian, [[each.detach() for each in row] for row in hessian]

    agree(program)


@pytest.mark.parametrize(("randomness", "distinct"), [("same", 1), ("different", 4)])
def test_randomness(randomness, distinct):
    def f(x):
        return teachgrad.randn(20), teachgrad.nn.functional.dropout(x), teachgrad.rand_like(x)

    teachgrad.manual_seed(0)
    for rows in teachgrad.vmap(f, randomness=randomness)(teachgrad.ones(4, 20)):
        assert len({tuple(row) for row in rows.tolist()}) == distinct


@pytest.mark.parametrize(
    "function",
    [
        lambda torch, x: x + torch.randn(()),
        lambda torch, x: x if x.sum() > 0 else -x,
        lambda torch, x: x[x > 0],
        lambda torch, x: x.nonzero(),
        lambda torch, x: torch.zeros(2).add_(x),
        lambda torch, x: torch.zeros(2).index_put_((torch.tensor([0]),), x[:1]),
        lambda torch, x: torch.nn.BatchNorm1d(1)(x[:, None]),
        lambda torch, x: torch.tensor(x.tolist()),
        lambda torch, x: torch.from_numpy(x.numpy()),
        lambda torch, x: 3,
    ],
)
def test_what_vmap_cannot_do_is_refused(function):
    def program(torch):
        with pytest.raises((RuntimeError, ValueError)) as caught:
            torch.vmap(lambda x: function(torch, x))(torch.tensor([[1.0, 2], [-3, 4]]))
        return caught.type.__name__

    agree(program)


def test_a_batched_number_as_an_index_and_as_a_sample():
    def program(torch):
        rows, positions = torch.randn(3, 4), torch.tensor([0, -1, 2])

        def f(row, at):
            chosen = torch.distributions.Categorical(logits=row).log_prob(at.abs())
            return (
                row[at],
                rows[:, at],
                chosen,
                torch.distributions.Normal(row, 1).log_prob(row * 2),
            )

        return torch.vmap(f)(rows, positions)

    agree(program)


def test_a_dual_prints_its_tangent_and_linearize_gives_it():
    def program(torch):
        ad, x = forward_ad(torch), torch.ones(2)
        with ad.dual_level():
            text = repr(ad.make_dual(x, x * 3) * 2)
        return text, torch.func.linearize(torch.sin, x)[1](x * 3)

    agree(program)


def test_the_gradient_of_a_determinant_of_zero():
    agree(lambda torch: torch.func.grad(torch.det)(torch.tensor([[1.0, 2.0], [2.0, 4.0]])))
