"""Schedulers give PyTorch's rates, alone, combined and resumed."""

import copy

import pytest

import teachgrad
from tests.oracle import agree, pytorch

SCHEDULES = [
    "StepLR(o, 3)",
    "StepLR(o, step_size=1, gamma=0.7)",
    "MultiStepLR(o, [0, 2, 2, 7], 0.5)",
    "ExponentialLR(o, 0.9)",
    "ConstantLR(o)",
    "LinearLR(o, 0.1, total_iters=4)",
    "LinearLR(o, 1.0, 0.0, 9)",
    "PolynomialLR(o, 8, 2.0)",
    "LambdaLR(o, lambda epoch: 1 / (1 + epoch))",
    "LambdaLR(o, [lambda epoch: epoch // 3, lambda epoch: 0.9**epoch])",
    "MultiplicativeLR(o, lambda epoch: 1 - 0.01 * epoch)",
    "CosineAnnealingLR(o, 4)",
    "CosineAnnealingLR(o, T_max=20, eta_min=0.001)",
    "CosineAnnealingWarmRestarts(o, 3)",
    "CosineAnnealingWarmRestarts(o, 2, T_mult=2, eta_min=0.001)",
    "OneCycleLR(o, 0.5, 14)",
    "OneCycleLR(o, [0.5, 0.2], epochs=2, steps_per_epoch=8, three_phase=True)",
    "OneCycleLR(o, 0.5, 14, anneal_strategy='linear', cycle_momentum=False)",
]
COMBINED = [
    "SequentialLR(o, [LinearLR(o, 0.1, total_iters=3), CosineAnnealingLR(o, 9)], [3])",
    "SequentialLR(o, [ConstantLR(o), StepLR(o, 2), CosineAnnealingWarmRestarts(o, 3)], [2, 7])",
    "ChainedScheduler([ConstantLR(o, 0.5, 4), ExponentialLR(o, 0.9)])",
]


def optimizer(torch, name="SGD", lr=0.1):
    first, second = (torch.zeros(1, requires_grad=True) for _ in range(2))
    return getattr(torch.optim, name)([{"params": [first]}, {"params": [second], "lr": 0.02}], lr)


def make(torch, source, o):
    return eval(source, vars(torch.optim.lr_scheduler) | {"o": o})


def run(scheduler, epochs):
    history = []
    for _ in range(epochs):
        groups = scheduler.optimizer.param_groups
        settings = [[group.get(key) for key in ("lr", "momentum", "betas")] for group in groups]
        history.append([scheduler.get_last_lr(), settings])
        scheduler.optimizer.step()
        scheduler.step()
    return history


@pytest.mark.pytorch
@pytest.mark.parametrize("name", ["SGD", "Adam"])
@pytest.mark.parametrize("source", SCHEDULES + COMBINED)
def test_rates_and_state_are_pytorchs_to_the_last_digit(source, name):
    def observe(torch):
        scheduler = make(torch, source, optimizer(torch, name))
        return run(scheduler, 13), scheduler.state_dict()

    assert observe(teachgrad) == observe(pytorch())


@pytest.mark.parametrize("source", SCHEDULES + COMBINED)
def test_a_run_resumes_from_state_dicts(source):
    first, second = (make(teachgrad, source, optimizer(teachgrad)) for _ in range(2))
    run(first, 5)
    second.optimizer.load_state_dict(first.optimizer.state_dict())
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    assert run(second, 6) == run(first, 6)


@pytest.mark.pytorch
@pytest.mark.parametrize("source", SCHEDULES)
def test_resuming_by_last_epoch_and_jumping_to_an_epoch(source):
    def program(torch):
        o = optimizer(torch)
        run(make(torch, source, o), 3)
        scheduler = make(torch, source[:-1] + ", last_epoch=2)", o)
        history = run(scheduler, 4)
        for epoch in 9, 0, 5:
            scheduler.step(epoch)
            history += run(scheduler, 2)
        return history

    agree(program, 1e-12)


@pytest.mark.pytorch
@pytest.mark.parametrize(
    "settings",
    [
        "patience=1",
        "'max', 0.5, 0, min_lr=[0.03, 0.0]",
        "patience=0, cooldown=2, threshold=0.2",
        "patience=0, threshold=0.5, threshold_mode='abs', eps=1e-3",
    ],
)
def test_plateau(settings):
    def program(torch):
        scheduler, history = make(torch, f"ReduceLROnPlateau(o, {settings})", optimizer(torch)), []
        for metric in 5, 4, 4.1, 3.9, 4, 4, float("nan"), 2, 2, 2.5, 2, 2, 6:
            scheduler.step(torch.tensor(metric))
            history.append(scheduler.state_dict())
        return history

    agree(program, 1e-12)


@pytest.mark.pytorch
def test_a_subclass_and_a_tensor_as_the_rate():
    def program(torch):
        class Warmup(torch.optim.lr_scheduler._LRScheduler):
            def get_lr(self):
                return [rate * min(1, self._step_count / 4) for rate in self.base_lrs]

        rate = torch.tensor(0.1)
        history = run(Warmup(optimizer(torch, lr=rate)), 6)
        return [last for last, _ in history], rate

    agree(program)


def test_the_two_usual_mistakes_warn():
    scheduler = make(teachgrad, "StepLR(o, 1)", optimizer(teachgrad))
    with pytest.warns(UserWarning, match=r"before `optimizer.step\(\)`"):
        scheduler.step()
    with pytest.warns(UserWarning, match="get_last_lr"):
        scheduler.get_lr()


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("StepLR([], 1)", TypeError),
        ("StepLR(o, 1, last_epoch=3)", KeyError),
        ("LambdaLR(o, [abs])", ValueError),
        ("LambdaLR(o, 0.5)", TypeError),
        ("LinearLR(o, 0)", ValueError),
        ("ConstantLR(o, 2)", ValueError),
        ("ReduceLROnPlateau(o, factor=1)", ValueError),
        ("ReduceLROnPlateau(o, 'least')", ValueError),
        ("OneCycleLR(o, 0.1)", ValueError),
        ("CosineAnnealingWarmRestarts(o, 1.5)", ValueError),
        ("SequentialLR(o, [StepLR(o, 1)], [1])", ValueError),
        ("ChainedScheduler([ReduceLROnPlateau(o)])", ValueError),
        ("LRScheduler(o)", NotImplementedError),
    ],
)
def test_bad_settings_are_refused(source, kind):
    with pytest.raises(kind):
        make(teachgrad, source, optimizer(teachgrad))
