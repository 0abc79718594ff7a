"""Packages, workers, threads and streams behave under a command as they do under `python`."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

MODEL = "import torch\ndef loss(x):\n    return (x * 3).sum()\n"
MAIN = """import sys, torch
from .model import loss
loss(torch.ones(1, requires_grad=True)).backward()
print(__name__, __spec__.name, sys.argv[1:])
"""


def test_a_package_runs_with_its_relative_imports(run, write, engine):
    write("net/__init__.py", "print('imported once')")
    write("net/model.py", MODEL)
    write("net/__main__.py", MAIN)
    result = run("record", "-m", "net", "-o", "t", *engine, "--", "-m", "x")
    assert result[:2] == (0, "imported once\n__main__ net.__main__ ['-m', 'x']\n")
    assert "model.py:3" in run("show", "t")[1]


def test_every_command_takes_a_module(run, write):
    write("outer/inner/model.py", MODEL)  # namespace packages
    write("outer/inner/train.py", MAIN)
    module = "-m", "outer.inner.train"
    status, text = run("why", *module)[:2]
    assert status == 0 and text.endswith("\nNo faults.\n")
    assert run("export", *module, "-o", "g.dot")[0] == 0 and "Mul" in Path("g.dot").read_text()
    assert "No difference in 1 pass" in run("diff", *module, *module)[1]


def test_an_installed_package_is_the_users_code_when_it_is_the_one_run(run, write, monkeypatch):
    write("site-packages/net/__init__.py", "")
    write("site-packages/net/model.py", MODEL)
    write("site-packages/net/train.py", MAIN)
    monkeypatch.syspath_prepend("site-packages")
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("site-packages"), prepend=os.pathsep)
    assert "model.py:3" in run("show", "-m", "net.train")[1]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("net.nothing", "no module called net.nothing"),
        ("net.model.py", "Leave out `.py`"),
        ("net", "has no __main__.py"),
        ("net/model", "takes a module's name"),
        ("sys", "no Python source"),
    ],
)
def test_a_wrong_module_gets_one_message(run, write, name, message):
    write("net/model.py", MODEL)
    status, out, err = run("show", "-m", name)
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_worker_gets_the_same_engine(run, write, engine, method):
    script = f"""import multiprocessing, torch.nn.functional, torch
def work(factor):
    w = torch.ones(1, requires_grad=True)
    (w * factor).sum().backward()
    print("in the worker", flush=True)
    return torch.__name__, w.grad
if __name__ == "__main__":
    context = multiprocessing.get_context({method!r})
    context.set_forkserver_preload(["torch"])
    with context.Pool(1) as pool:
        name, grad = pool.apply(work, [2])
    print(name, grad + torch.ones(1))
"""
    out = run("show", write("a.py", script), *engine)[1]
    assert f"» {engine[1]} tensor([3.])" in out and "» in the worker" in out


def test_the_end_comes_in_pythons_order(run, write, engine):
    script = """import atexit, threading, sys
from concurrent.futures import ThreadPoolExecutor
pool = ThreadPoolExecutor()
pool.submit(int)
atexit.register(print, "at exit", file=sys.stderr)
def wait():
    threading.main_thread().join()
    print("after main", file=sys.stderr)
threading.Thread(target=wait).start()
1 / 0
"""
    status, _, err = run("record", write("a.py", script), "-o", "t", *engine)
    assert status == 1 and err.endswith("division by zero\nafter main\nat exit\n")
    lines = run("show", "t")[1].splitlines()
    assert "after main" in lines[-3] and "at exit" in lines[-2] and "ZeroDivision" in lines[-1]


@pytest.mark.parametrize(
    "code",
    [
        "sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8'); print('héllo')",
        "sys.stdout = codecs.getwriter('utf-8')(sys.stdout.detach()); print('héllo')",
        "sys.stdout = open(sys.stdout.fileno(), 'w', encoding='utf-8'); print('héllo')",
        "sys.stdout.reconfigure(line_buffering=True); print('héllo', end='')",
        "sys.stdout.buffer.write('héllo'.encode())",
        "with sys.stdout as file: isinstance(file, io.TextIOWrapper) and file.write('héllo')",
    ],
)
def test_output_is_recorded_however_it_is_written(run, write, code):
    out = run("show", write("a.py", f"import codecs, io, sys\n{code}"))[1]
    assert out.count("» héllo") == 1 and out.endswith("the run ends\n")


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_killing_the_command_ends_its_script_and_workers(write, tmp_path, stop):
    code = "import os, time\nif not os.fork() and not os.fork(): os.write(1, b'ready\\n')"
    script = write("a.py", f"{code}\ntime.sleep(60)")
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "teachgrad", "record", script, "-o", "t"]
    variables = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables) as process:
        process.stdout.readline()
        getattr(process, stop)()
        process.communicate(timeout=30)  # the pipe stays open for as long as the script lives
    for _ in range(300):
        time.sleep(0.1 * any(scratch.iterdir()))
    assert not any(scratch.iterdir())


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("import torch; torch.not_written_yet()", "`torch.not_written_yet`"),
        ("import torch.not_written_yet", "`torch.not_written_yet`"),
        ("import lightning", "`lightning`"),
        ("import on_torch", "`on_torch`"),
    ],
)
def test_a_limit_of_the_engine_is_no_fault_of_the_users(run, write, monkeypatch, code, named):
    write("site-packages/lightning.py", "raise ImportError('PyTorch was not found')")
    write("site-packages/on_torch/__init__.py", "import torch; torch.ones(1)._private")
    metadata = "Name: on-torch\nVersion: 1\nRequires-Dist: torch>=2\n"
    write("site-packages/on_torch-1.dist-info/METADATA", metadata)
    write("site-packages/on_torch-1.dist-info/top_level.txt", "on_torch")
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("site-packages"), prepend=os.pathsep)
    status, out, err = run("why", write("my a.py", code), "--", "--lr", "1")
    assert status == 2 and "note: needs-pytorch" in out and "fault:" not in out
    assert named in err and "\n  teachgrad why 'my a.py' --engine torch -- --lr 1\n" in err


def test_the_users_own_error_gets_no_advice(run, write):
    status, out, err = run("why", write("a.py", "import json; json.loads('{')"))
    assert (status, err) == (1, "") and "--engine" not in out


def test_garbage_is_collected_while_the_program_runs(run, write):
    write("main.py", "import gc\nprint(gc.isenabled())")
    assert run("record", "main.py", "-o", "t")[:2] == (0, "True\n")
