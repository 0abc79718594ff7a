"""Rewrite the names in docs/supported.md: `python docs/make_supported.py`. Needs PyTorch."""

import functools
import importlib
import inspect
import textwrap
from pathlib import Path

PAGE = Path(__file__).with_name("supported.md")
MARK = "<!-- The rest of this page is made by docs/make_supported.py. -->\n"
NAMESPACES = """
    torch torch.Tensor torch.amp torch.autograd torch.autograd.forward_ad torch.autograd.function
    torch.autograd.functional torch.autograd.graph torch.cuda torch.distributions
    torch.distributions.constraints torch.fft torch.func torch.linalg
    torch.nn torch.nn.Module torch.nn.functional
    torch.nn.init torch.nn.modules.module torch.nn.utils torch.nn.utils.parametrizations
    torch.nn.utils.parametrize torch.nn.utils.prune torch.nn.utils.rnn torch.optim
    torch.optim.Optimizer torch.optim.lr_scheduler torch.optim.swa_utils torch.special
    torch.testing torch.utils.checkpoint torch.utils.data
"""


def find(path: str, package: str = "teachgrad") -> object:
    """What `torch.a.b` is in `package`. It raises AttributeError or ImportError if nothing."""

    def member(owner, name):
        if hasattr(owner, name) or not inspect.ismodule(owner):
            return getattr(owner, name)
        return importlib.import_module(f"{owner.__name__}.{name}")

    return functools.reduce(member, path.split(".")[1:], importlib.import_module(package))


def names_in(path: str) -> list[str]:
    """The public names that both engines have there, without what their modules merely import."""
    ours, theirs = find(path), find(path, "torch")

    def is_offered(name):
        value = getattr(ours, name, None)
        home = getattr(value, "__module__", None) or "teachgrad"
        is_ours = inspect.isclass(ours) or (home.startswith("teachgrad") and not name.isupper())
        is_layer = inspect.isclass(value) and home.startswith("teachgrad")
        return hasattr(ours, name) and (is_ours or is_layer) and not inspect.ismodule(value)

    shared = set(dir(ours)) & set(dir(theirs))
    return sorted(name for name in shared if not name.startswith("_") and is_offered(name))


def page() -> str:
    lists = [
        f"\n### `{path}`\n\n```text\n{textwrap.fill(' '.join(names_in(path)), 100)}\n```\n"
        for path in NAMESPACES.split()
    ]
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "".join(lists)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
