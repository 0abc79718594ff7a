"""A recorded training step of distilgpt2 on real PyTorch, against a plain one.

example: python benchmarks/recording_pytorch.py
"""

import tempfile

import torch
import transformers
from timing import print_heading, print_row, seconds, summary

from teachgrad.debugger.capture.pytorch.session import recording_to
from teachgrad.debugger.capture.settings import Settings

ROUNDS = 15
CHOICES = {
    "default": (Settings(), 2),
    "`--values shapes`": (Settings(values="shapes"), 1.2),
    "`--watch-writes`": (Settings(watch_writes=True), ""),
}


def distilgpt2():
    """1×64 tokens, gradient checkpointing, and three hooks on each block."""
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    model.train()
    model.gradient_checkpointing_enable()
    for block in model.transformer.h:
        block.attn.register_forward_hook(lambda module, args, output: None)
        block.mlp.register_full_backward_hook(lambda module, grad_input, grad_output: None)
        block.mlp.c_fc.weight.register_hook(lambda grad: None)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    tokens = torch.randint(model.config.vocab_size, (1, 64))

    def step():
        optimizer.zero_grad()
        model(tokens, labels=tokens, use_cache=False).loss.backward()
        optimizer.step()

    return step


def small_layers():
    """The worst case: each operation takes less time than its description."""
    layers = [each for _ in range(20) for each in (torch.nn.Linear(128, 128), torch.nn.ReLU())]
    model, batch = torch.nn.Sequential(*layers), torch.randn(32, 128)

    def steps():
        for _ in range(20):
            model.zero_grad()
            model(batch).sum().backward()

    return steps


def measure(step, settings):
    """Starting and ending the recording, and declaring the model, are part of the cost."""

    def recorded():
        with tempfile.TemporaryFile() as file, recording_to(file, settings, "") as recorder:
            step()
            assert not recorder.stopped

    return seconds(recorded)


def report():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    workloads = {"distilgpt2": distilgpt2(), "20 small layers": small_layers()}
    print_heading("Workload", "Settings", "Plain", "Recorded", "Target")
    for workload, step in workloads.items():
        step()
        plain, ratios = [], {name: [] for name in CHOICES}
        for _ in range(ROUNDS):
            plain.append(seconds(step))
            for name, (settings, _) in CHOICES.items():
                ratios[name].append(measure(step, settings) / plain[-1])
        for name, (_, target) in CHOICES.items():
            target = target if workload == "distilgpt2" else ""
            print_row(workload, name, f"{min(plain):.2f} s", summary(ratios[name]), target)


if __name__ == "__main__":
    report()
