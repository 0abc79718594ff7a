"""Reading a file that `torch.save` wrote, in teachgrad or in PyTorch."""

import io
import os
import pickle
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import IO, Any, ClassVar, TypeAlias

from teachgrad.core.arrays import devices
from teachgrad.core.errors import is_user_error, unsupported, user_error
from teachgrad.core.operators.access.storage import Storage, TypedStorage
from teachgrad.core.tensor import wrap
from teachgrad.serialization.files import OldFile, SavedFile, damaged, open_saved
from teachgrad.serialization.modules import from_pytorch
from teachgrad.serialization.trust import allowed_by_name
from teachgrad.serialization.vocabulary import HARMLESS, counterpart, pytorch_name

MapLocation: TypeAlias = (
    devices.Device | Mapping[str, str] | Callable[[Storage, str], Storage | None]
)


class Reader(pickle._Unpickler):  # the one written in Python, whose steps can be overridden
    """Unpickles with teachgrad's classes in place of PyTorch's."""

    stack: list[Any]
    load_build: Callable[[], None]

    def __init__(self, saved: SavedFile, map_location: MapLocation, **options: Any) -> None:
        super().__init__(io.BytesIO(saved.pickled), **{"encoding": "utf-8", **options})
        self._saved, self._map_location = saved, map_location
        self._blocks: dict[str, TypedStorage] = {}

    def load(self) -> Any:
        loaded = super().load()
        if isinstance(self._saved, OldFile):
            self._saved.fill(self._blocks)
        return loaded

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] != "torch":
            return super().find_class(module, name)
        return HARMLESS.get(f"{module}.{name}") or counterpart(module, name)

    def persistent_load(self, pid: Any) -> Any:
        if pid[0] == "module":  # the old format puts a module's source code beside its class
            return pid[1]
        _, kind, key, location, count, *part_of_another = pid
        if any(part_of_another):
            raise unsupported("a storage that is a part of another, from before PyTorch 0.4")
        if key not in self._blocks:
            block = TypedStorage(wrap(self._saved.block(key, kind.dtype, count)))
            self._blocks[key] = self._placed(block, location)
            self._blocks[key]._is_unread = isinstance(self._saved, OldFile)
        return self._blocks[key]

    def _placed(self, storage: TypedStorage, saved_on: str) -> TypedStorage:
        target = self._map_location
        if callable(target):
            if (moved := target(storage, saved_on)) is not None:
                return TypedStorage(moved._row)
            target = None
        elif isinstance(target, Mapping):
            target = target.get(saved_on)
        if target is not None:
            return storage.to(device=target)
        try:
            where = devices.locate(saved_on)
        except RuntimeError:
            raise user_error(
                RuntimeError,
                f"Attempting to deserialize object on a CUDA device that is not here: {saved_on}.",
                fix="pass `map_location='cpu'`.",
            ) from None
        return storage.to(device=where)

    def _set_state(self) -> None:
        owner, state = self.stack[-2:]
        self.stack[-1] = from_pytorch(owner, state)
        self.load_build()

    dispatch: ClassVar[dict[int, Any]] = {**pickle._Unpickler.dispatch, pickle.BUILD[0]: _set_state}


class CautiousReader(Reader):
    """A pickle is a program. This one lets it call only what builds tensors and containers."""

    def find_class(self, module: str, name: str) -> Any:
        full_name = f"{module.replace('__builtin__', 'builtins')}.{name}"
        known = HARMLESS | allowed_by_name()
        if module == "torch" and name.endswith("Storage") and full_name not in known:
            raise unsupported(f"the dtype of a {name}: in PyTorch, convert with `.float()` first")
        if full_name not in known and module.startswith("torch."):  # it may have a shorter name
            full_name = pytorch_name(counterpart(module, name)) or full_name
        if full_name not in known:
            raise _refusal(f"Unsupported global: {full_name}")
        return known[full_name]

    def get_extension(self, code: int) -> None:
        raise _refusal("It names a global by a number")

    def _set_attributes(self) -> None:
        """Otherwise a file could set attributes on a class or a dtype, for the whole program."""
        kind = type(self.stack[-2])
        if kind is not OrderedDict and kind not in allowed_by_name().values():
            raise _refusal(f"It sets the attributes of a {kind.__name__}")
        self._set_state()

    dispatch: ClassVar[dict[int, Any]] = {**Reader.dispatch, pickle.BUILD[0]: _set_attributes}


def _refusal(reason: str) -> pickle.UnpicklingError:
    return user_error(
        pickle.UnpicklingError,
        f"Weights only load failed. {reason}. The file holds more than tensors, numbers, strings "
        "and containers, and loading such a file can run any code.",
        fix="save `model.state_dict()`, not the model. If you trust the file, pass "
        "`weights_only=False`, or allow the class with `torch.serialization.add_safe_globals`.",
    )


def load(
    f: str | os.PathLike[str] | IO[bytes],
    map_location: MapLocation = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,  # a permission to read lazily, which is never used
    **pickle_load_args: Any,
) -> Any:
    """The object that was saved. Pass `weights_only=False` only for a file that you trust."""
    if pickle_module not in (None, pickle):
        raise unsupported("another `pickle_module`")
    if isinstance(f, str | os.PathLike):
        with open(f, "rb") as file:
            return load(file, map_location, weights_only=weights_only, **pickle_load_args)
    if isinstance(f, io.TextIOBase) or not (hasattr(f, "read") and hasattr(f, "seek")):
        raise user_error(
            AttributeError,
            f"load() takes a path or a binary file that is seekable, not {type(f).__name__}.",
            fix="open it with 'rb', or wrap bytes in `io.BytesIO`.",
        )
    if weights_only is not None and not weights_only:
        return Reader(open_saved(f), map_location, **pickle_load_args).load()
    reader = CautiousReader(open_saved(f), map_location, **pickle_load_args)
    try:
        return reader.load()
    except Exception as error:
        if is_user_error(error):
            raise
        raise damaged(f"its pickle makes no sense: {error!r}") from error
