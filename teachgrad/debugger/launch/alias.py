"""Makes `import torch`, and `import torch.anything`, load teachgrad."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from teachgrad._compat.lazy import missing_name


class TorchAlias(MetaPathFinder, Loader):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname.partition(".")[0] != "torch":
            return None
        ours = _ours(fullname)
        try:
            importlib.import_module(ours)
        except ModuleNotFoundError as error:
            if error.name != ours:
                raise
            message = f"No module named {fullname!r}. {missing_name(fullname)}"
            raise ModuleNotFoundError(message, name=fullname) from None
        return ModuleSpec(fullname, self)

    def exec_module(self, module: ModuleType) -> None:
        """Python hands out whatever is in `sys.modules` once this returns."""
        _register_as_torch()


def _register_as_torch() -> None:
    # All at once: a later import of `autograd.gradcheck` would hide the function.
    for name, loaded in list(sys.modules.items()):
        if name.partition(".")[0] == "teachgrad":
            sys.modules["torch" + name.removeprefix("teachgrad")] = loaded


def _ours(name: str) -> str:
    return "teachgrad" + name.removeprefix("torch")


def alias_torch() -> None:
    sys.meta_path.insert(0, TorchAlias())


def alias_torch_in_workers(folder: Path) -> None:
    """A spawned worker is a new Python, which takes over only our `sys.path`.

    So a `torch.py` is put at the front of that, in `folder`.
    """
    from multiprocessing import forkserver

    text = f"from {__name__} import become_torch\nbecome_torch()\n"
    (folder / "torch.py").write_text(text, encoding="utf-8")
    sys.path.insert(0, str(folder))
    # An older Python's fork server would preload without that path, and so load real PyTorch.
    vars(forkserver)["set_forkserver_preload"] = lambda names: None


def become_torch() -> None:
    """Called by a worker's `torch.py`, whose place teachgrad then takes."""
    alias_torch()
    _register_as_torch()
