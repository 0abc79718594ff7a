"""teachgrad against PyTorch, after checking that they compute the same gradients."""

import importlib.util
import time

import numpy as np
import rivals
import workloads
from timing import print_heading, print_row, race, race_programs, summary

import teachgrad

TARGETS = {
    "cpu": {
        "chain": 1.7,
        "hooks": 1.0,
        "penalty": 1.3,
        "mlp": 1.15,
        "cnn": 1.0,
        "gpt": 1.3,
        "per_sample_mlp": 2,
        "per_sample_cnn": 2,
    },
    "cuda": {"wide": 1.5, "gpt": 3},
}


def prepared(engine, name, device):
    """One step that waits for the device, the starting values, and the first step's gradients."""
    engine.manual_seed(0)
    step, tensors = getattr(workloads, name)(engine, device)
    start = [each.detach().cpu().numpy().copy() for each in tensors]

    def whole_step():
        step()
        if device == "cuda":
            engine.cuda.synchronize()

    whole_step()
    return whole_step, start, [each.grad.cpu().numpy().copy() for each in tensors]


def check_agreement(name, ours, theirs):
    scale = max(np.abs(each).max() for each in theirs)
    for our, their in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(our, their, rtol=1e-2, atol=1e-3 * scale, err_msg=name)


def report(options):
    import torch

    device, one_core = options.device, (options.device, options.threads) == ("cpu", "one")
    clock = time.process_time if one_core else time.perf_counter
    if device == "cuda" and not (torch.cuda.is_available() and teachgrad.cuda.is_available()):
        raise SystemExit("--device cuda needs a GPU, CuPy, and a build of PyTorch with CUDA.")
    torch.backends.cudnn.allow_tf32 = False
    others = [
        name for name in ("autograd", "mygrad") if one_core and importlib.util.find_spec(name)
    ]
    print_heading("Workload", "PyTorch", "teachgrad", "Target", *others)
    for name, target in TARGETS[device].items():
        baseline, start, expected = prepared(torch, name, device)
        step, _, gradients = prepared(teachgrad, name, device)
        check_agreement(name, gradients, expected)
        ratios, best = race(baseline, step, clock=clock)
        cells = []
        for other in others:
            rival = rivals.step_of(other, name, start)
            if rival:
                check_agreement(f"{name} on {other}", rival(), expected)
            cells.append(summary(race(baseline, rival, clock=clock)[0]) if rival else "")
        print_row(name, f"{best * 1e3:.2f} ms", summary(ratios), target, *cells)
    if one_core:
        ratios, best = race_programs(["-c", "import torch"], ["-c", "from teachgrad import Tensor"])
        print_row("import", f"{best * 1e3:.0f} ms", summary(ratios), 0.15, *[""] * len(others))
