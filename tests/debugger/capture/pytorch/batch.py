"""Runs scripts on real PyTorch, each in a fork, so that PyTorch is imported only once.

    python batch.py FOLDER MODE,MODE SCRIPT...

For each script and mode, FOLDER gets NUMBER.MODE.json, with what was printed and a digest of every
gradient, and unless the mode is "plain" the trace NUMBER.MODE.jsonl.
"""

import contextlib
import gc
import hashlib
import io
import json
import os
import runpy
import sys
import traceback
from pathlib import Path

import torch
import torch._dynamo  # PyTorch would import these in each fork
import torch.fx.experimental.symbolic_shapes

import teachgrad
import teachgrad.debugger.capture.pytorch.session
import teachgrad.debugger.tracing


def leaves_behind(roots):
    nodes = [root.grad_fn if torch.is_tensor(root) else root.node for root in roots]
    leaves = [root for root, node in zip(roots, nodes, strict=True) if node is None]
    for node in nodes:
        leaves += [node.variable] if type(node).__name__ == "AccumulateGrad" else []
        behind = dict.fromkeys(each for each, _ in getattr(node, "next_functions", ()))
        nodes += [each for each in behind if each not in nodes]
    return leaves


def digest_gradients(digests):
    run_pass = torch.autograd._engine_run_backward

    def run_and_digest(roots, *args, **kwargs):
        result = run_pass(roots, *args, **kwargs)
        with torch._C.DisableTorchFunction():
            for grad in [*(result or ()), *(leaf.grad for leaf in leaves_behind(roots))]:
                with contextlib.suppress(RuntimeError, TypeError, AttributeError):  # no bytes
                    digests.append(hashlib.sha256(grad.detach().numpy().tobytes()).hexdigest())
        return result

    # So that no place in a trace points here.
    run_and_digest.__code__ = run_and_digest.__code__.replace(co_filename=torch.__file__)
    torch.autograd._engine_run_backward = run_and_digest


def run(script, mode, stem):
    output, digests, error, trace = io.StringIO(), [], "", None
    digest_gradients(digests)
    torch.manual_seed(0)
    recording = teachgrad.record(engine="torch", watch_writes=mode == "watched")
    try:
        with (
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(io.StringIO()),
            contextlib.nullcontext() if mode == "plain" else recording as trace,
        ):
            runpy.run_path(script, run_name="__main__")
    except Exception:
        error = traceback.format_exc()
    if trace is not None:
        trace.save(f"{stem}.jsonl")
    result = {"output": output.getvalue(), "gradients": digests, "error": error}
    Path(f"{stem}.json").write_text(json.dumps(result))


def main(folder, modes, *scripts):
    torch.set_num_threads(1)
    gc.freeze()
    for number, script in enumerate(scripts):
        for mode in modes.split(","):
            if child := os.fork():
                os.waitpid(child, 0)
                continue
            try:
                run(script, mode, Path(folder, f"{number}.{mode}"))
            except BaseException:
                traceback.print_exc()
            os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
