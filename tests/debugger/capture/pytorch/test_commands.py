"""`--engine torch` on the command line, with one process and with two."""

import os
import subprocess
import sys

import pytest

from teachgrad.debugger.cli import main
from tests.debugger.capture.pytorch.runs import need_pytorch

DISTRIBUTED = """
import os, sys
import torch
import torch.distributed as dist

def clip(grad):
    return grad.clamp(-0.1, 0.1)

rank = int(os.environ["RANK"])
dist.init_process_group("gloo", init_method=sys.argv[1], rank=rank, world_size=2)
torch.manual_seed(rank)
model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Tanh(), torch.nn.Linear(4, 1))
if rank == 1:
    model[0].weight.register_hook(clip)
parallel = torch.nn.parallel.DistributedDataParallel(model)
for _ in range(2):
    parallel(torch.randn(8, 4)).sum().backward()
print(model[0].weight.grad.tolist())
dist.destroy_process_group()
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.pytorch
def test_one_script_is_compared_across_the_engines(tmp_path, capfd):
    need_pytorch()
    (tmp_path / "which.py").write_text(
        "import torch\n"
        "x = torch.ones(1, requires_grad=True)\n"
        "(x * len(torch.__name__)).backward()\n"
    )
    assert main(["diff", "which.py"]) == 1
    assert "The outgoing gradient is 9 in A and 5 in B" in capfd.readouterr().out


@pytest.mark.pytorch
@pytest.mark.skipif(sys.platform != "linux", reason="the loopback device is named for Linux")
def test_two_ranks_write_two_files_and_differ_in_one_hook(tmp_path, capfd):
    need_pytorch()
    (tmp_path / "train.py").write_text(DISTRIBUTED)
    command = [sys.executable, "-m", "teachgrad", "record", "train.py", "--engine", "torch"]
    command += ["-o", "run.jsonl.gz", "--", (tmp_path / "meeting").as_uri()]
    common = os.environ | {"WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo"}
    ranks = [
        subprocess.Popen(command, env=common | {"RANK": rank}, stdout=subprocess.PIPE)
        for rank in "01"
    ]
    try:
        gradients = [rank.communicate(timeout=120)[0].splitlines()[-1] for rank in ranks]
    finally:
        for rank in ranks:
            rank.terminate()
    assert [rank.returncode for rank in ranks] == [0, 0] and gradients[0] == gradients[1]

    assert main(["diff", "run.rank0.jsonl.gz", "run.rank1.jsonl.gz", "--ignore-values"]) == 1
    text = capfd.readouterr().out
    assert "The first difference is in hooks" in text
    assert "Only B registers the tensor hook `clip` on " in text and "(train.py:14)" in text


def test_without_pytorch_there_is_one_message_and_no_file(tmp_path, monkeypatch, capfd):
    (tmp_path / "torch.py").write_text("raise ImportError('not here')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert main(["record", "hook_order", "--engine", "torch", "-o", "run.jsonl"]) == 2
    (message,) = capfd.readouterr().err.splitlines()
    assert "real PyTorch cannot be imported (not here)" in message
    assert not (tmp_path / "run.jsonl").exists()
