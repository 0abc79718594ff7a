"""Every optimizer takes PyTorch's steps and keeps PyTorch's state."""

import copy
import pickle

import pytest

import teachgrad
from tests.oracle import agree, assert_same, namespace, plain

OPTIMIZERS = [
    "SGD(p, 0.1)",
    "SGD(p, 0.1, momentum=0.9, weight_decay=0.01, dampening=0.2)",
    "SGD(p, 0.05, momentum=0.9, nesterov=True, maximize=True)",
    "SGD(p, torch.tensor(0.125), foreach=False)",
    "Adam(p)",
    "Adam(p, 0.1, (0.5, 0.9), 1e-3, 0.1, amsgrad=True)",
    "Adam(p, 0.1, weight_decay=0.1, decoupled_weight_decay=True, maximize=True)",
    "AdamW(p, 0.05)",
    "AdamW(p, 0.05, betas=[0.8, 0.95], weight_decay=0, amsgrad=True)",
    "RMSprop(p)",
    "RMSprop(p, 0.02, 0.9, weight_decay=0.1, momentum=0.5, centered=True)",
    "Adagrad(p)",
    "Adagrad(p, 0.1, 0.1, 0.01, initial_accumulator_value=0.5)",
    "Adadelta(p)",
    "Adadelta(p, 0.5, 0.5, weight_decay=0.1, maximize=True)",
]
LBFGS = [
    "LBFGS(p, max_iter=4)",
    "LBFGS(p, 0.3, max_iter=5, max_eval=3, history_size=2)",
    "LBFGS(p, max_iter=3, line_search_fn='strong_wolfe')",
    "LBFGS(p, 1e-3, max_iter=4, max_eval=9, line_search_fn='strong_wolfe')",
    "LBFGS(p, 40, max_iter=3, max_eval=20, history_size=3, line_search_fn='strong_wolfe')",
]


def make(torch, source, params):
    return eval(source, vars(torch.optim) | namespace(torch) | {"p": params})


class Problem:
    """A small curve fit, with one parameter that never gets a gradient."""

    def __init__(self, torch, source):
        torch.manual_seed(0)
        nn = torch.nn
        self.model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1)).double()
        self.model.unused = nn.Parameter(torch.ones(2).double())
        self.x, self.y = torch.rand(16, 3).double(), torch.rand(16, 1).double()
        self.optimizer = make(torch, source, self.model.parameters())
        self.losses = []

    def closure(self):
        self.optimizer.zero_grad()
        loss = ((self.model(self.x) - self.y) ** 2).mean()
        loss.backward()
        self.losses.append(loss.item())
        return loss

    def run(self, steps):
        returned = [self.optimizer.step(self.closure) for _ in range(steps)]
        return [returned, list(self.model.parameters())]


@pytest.mark.pytorch
@pytest.mark.parametrize("source", OPTIMIZERS)
def test_steps_state_and_repr(source):
    def program(torch):
        problem = Problem(torch, source)
        return problem.run(6), problem.optimizer.state_dict(), repr(problem.optimizer)

    agree(program)


@pytest.mark.pytorch
@pytest.mark.parametrize("source", LBFGS)
def test_lbfgs_evaluates_the_same_points(source):
    def program(torch):
        problem = Problem(torch, source)
        result = problem.run(3)
        saved = problem.optimizer.state_dict()
        state = {name: value for name, value in sorted(saved["state"][0].items()) if name != "al"}
        return result, problem.losses, state, saved["param_groups"]

    agree(program, 1e-6)


@pytest.mark.pytorch
@pytest.mark.parametrize("lr", [1e-4, 0.1, 1, 7, 300])
@pytest.mark.parametrize("shape", ["valley", "wavy", "kinked"])
def test_line_search_on_awkward_losses(shape, lr):
    losses = {
        "valley": lambda x: (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(),
        "wavy": lambda x: ((5 * x).sin() + 0.1 * x**2).sum(),
        "kinked": lambda x: (x.abs() + 0.2 * x.exp()).sum(),
    }

    def program(torch):
        x, visited = (3 * torch.rand(4) - 1.5).double().requires_grad_(), []
        optimizer = torch.optim.LBFGS([x], lr, 4, 25, line_search_fn="strong_wolfe")

        def closure():
            optimizer.zero_grad()
            visited.append(x.detach().clone())
            loss = losses[shape](x)
            loss.backward()
            return loss

        optimizer.step(closure)
        return visited, x

    agree(program, 1e-5)


@pytest.mark.parametrize("source", OPTIMIZERS + LBFGS)
def test_training_resumes_from_a_state_dict(source):
    first, second = Problem(teachgrad, source), Problem(teachgrad, source)
    first.run(2)
    second.model.load_state_dict(first.model.state_dict())
    second.optimizer.load_state_dict(pickle.loads(pickle.dumps(first.optimizer.state_dict())))
    assert_same(plain(second.run(2)), plain(first.run(2)), 1e-12)


@pytest.mark.pytorch
def test_groups_names_and_added_groups():
    def program(torch):
        first, second = torch.nn.Linear(2, 2), torch.nn.Linear(2, 1)
        optimizer = torch.optim.Adam([{"params": first.named_parameters(), "lr": 0.5}], eps=0.1)
        optimizer.add_param_group({"params": second.named_parameters(), "note": "late"})
        second(first(torch.ones(2))).backward()
        optimizer.step()
        optimizer.zero_grad(set_to_none=False)
        return optimizer.state_dict(), first.weight, second.weight.grad

    agree(program)


@pytest.mark.pytorch
def test_loaded_state_takes_the_parameters_dtype():
    def program(torch):
        problem = Problem(torch, "Adam(p, 0.1)")
        problem.run(1)
        other = torch.optim.Adam(copy.deepcopy(problem.model).float().parameters())
        other.load_state_dict(problem.optimizer.state_dict())
        return other.state_dict()

    agree(program)


@pytest.mark.pytorch
def test_adamw_loads_the_checkpoint_of_an_older_adam():
    def program(torch):
        old, new = Problem(torch, "Adam(p, 0.1, weight_decay=0.5)"), Problem(torch, "AdamW(p)")
        old.run(1)
        saved = old.optimizer.state_dict()
        for setting in "maximize", "foreach", "capturable", "differentiable", "fused":
            del saved["param_groups"][0][setting]
        for state in saved["state"].values():
            state["step"] = int(state["step"])
        new.optimizer.load_state_dict(saved)
        return new.run(2)

    agree(program)


@pytest.mark.pytorch
def test_a_subclass_with_hooks_on_its_step_and_its_state_dict():
    def program(torch):
        class Sign(torch.optim.Optimizer):
            def __init__(self, params):
                super().__init__(params, {"lr": 0.5})

            @torch.no_grad()
            def step(self, closure=None):
                for param in self.param_groups[0]["params"]:
                    param -= self.param_groups[0]["lr"] * param.grad.sign()
                    self.state[param]["seen"] = param.grad.clone()

        x, log = torch.tensor([1.0, -2.0], requires_grad=True), []
        optimizer = Sign([x])
        for kind in "step", "state_dict", "load_state_dict":
            for when in "pre", "post":
                register = getattr(optimizer, f"register_{kind}_{when}_hook")
                register(lambda *args, name=f"{kind} {when}": log.append([name, len(args)]))
        optimizer.register_state_dict_post_hook(lambda _, saved: saved | {"extra": 1}, prepend=True)
        (x * x).sum().backward()
        optimizer.step()
        optimizer.load_state_dict(saved := optimizer.state_dict())
        return log, saved, x

    agree(program)


@pytest.mark.parametrize(
    ("source", "kind", "words"),
    [
        ("SGD([])", ValueError, "empty parameter list"),
        ("SGD(p[0])", TypeError, "iterable of Tensors"),
        ("SGD([p[0] * 2])", ValueError, "non-leaf"),
        ("SGD([1.0])", TypeError, "only optimize Tensors"),
        ("SGD([{'params': set(p)}])", TypeError, "ordered collections"),
        ("SGD([{'params': p}, {'params': p}])", ValueError, "more than one parameter group"),
        ("SGD(p, -1)", ValueError, "Invalid learning rate"),
        ("SGD(p, nesterov=True)", ValueError, "Nesterov"),
        ("SGD(p, differentiable=True)", NotImplementedError, "differentiable"),
        ("Adam(p, betas=(0.9, 1.0))", ValueError, "index 1"),
        ("Adam(p, betas=(0, 0.9))", ValueError, "both floats"),
        ("Adadelta(p, rho=2)", ValueError, "rho"),
        ("SGD(p).load_state_dict(SGD([*p, torch.ones(1)]).state_dict())", ValueError, "match"),
        ("LBFGS(p).step()", TypeError, "closure"),
        ("LBFGS([{'params': p}, {'params': []}])", ValueError, "per-parameter"),
    ],
)
def test_mistakes_are_explained(source, kind, words):
    with pytest.raises(kind, match=words):
        make(teachgrad, source, [teachgrad.ones(2, requires_grad=True)])
