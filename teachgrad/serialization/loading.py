"""Reading a file that `torch.save` wrote, in teachgrad or in PyTorch."""

import io
import os
import pickle
import struct
import zipfile
import zlib
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import IO, Any, ClassVar, TypeAlias

import numpy as np

from teachgrad._errors import is_user_error, unsupported, user_error
from teachgrad._tensor import wrap
from teachgrad.arrays import devices
from teachgrad.operators.storage import Storage, TypedStorage
from teachgrad.serialization.trust import allowed_by_name
from teachgrad.serialization.vocabulary import HARMLESS, StorageKind, counterpart, pytorch_name

MapLocation: TypeAlias = (
    devices.Device | Mapping[str, str] | Callable[[Storage, str], Storage | None]
)

_OLD_FORMAT = pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)  # how such a file begins
_BROKEN_ZIP = (
    zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, ValueError, OverflowError,
    KeyError, RuntimeError,
)  # fmt: skip


def _damaged(problem: object) -> RuntimeError:
    return user_error(
        RuntimeError,
        f"failed reading zip archive: the file is damaged or incomplete ({problem}).",
        fix="copy or download it again, or go back to an earlier checkpoint.",
    )


class Archive:
    """The records of a saved file. Each is checked against its checksum as it is read."""

    def __init__(self, file: IO[bytes]) -> None:
        try:
            self._zip = zipfile.ZipFile(file)
        except _BROKEN_ZIP as error:
            raise _damaged(error) from None
        names = self._zip.namelist()
        self._folder = names[0].partition("/")[0] if names else ""
        if "constants.pkl" in self:
            raise unsupported("TorchScript archives")

    def __contains__(self, name: str) -> bool:
        return f"{self._folder}/{name}" in self._zip.NameToInfo

    def read(self, name: str) -> bytes:
        try:
            return self._zip.read(f"{self._folder}/{name}")
        except _BROKEN_ZIP as error:
            raise _damaged(error) from None


class Reader(pickle._Unpickler):  # the one written in Python, whose steps can be overridden
    """Unpickles with teachgrad's classes in place of PyTorch's."""

    def __init__(self, archive: Archive, map_location: MapLocation, **options: Any) -> None:
        super().__init__(io.BytesIO(archive.read("data.pkl")), **{"encoding": "utf-8", **options})
        self._archive, self._map_location = archive, map_location
        self._big_endian = "byteorder" in archive and archive.read("byteorder") == b"big"
        self._blocks: dict[str, TypedStorage] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] != "torch":
            return super().find_class(module, name)
        return HARMLESS.get(f"{module}.{name}") or counterpart(module, name)

    def persistent_load(self, pid: Any) -> TypedStorage:
        _, kind, key, location, count = pid
        if key not in self._blocks:
            self._blocks[key] = self._placed(self._read_block(kind, key, count), location)
        return self._blocks[key]

    def _read_block(self, kind: StorageKind, key: str, count: int) -> TypedStorage:
        data, array_type = self._archive.read(f"data/{key}"), kind.dtype.array_type
        if len(data) != count * array_type.itemsize:
            raise _damaged(f"block {key} has {len(data)} bytes for {count} of {kind.dtype}")
        as_written = array_type.newbyteorder(">" if self._big_endian else "<")
        return TypedStorage(wrap(np.frombuffer(data, as_written).astype(array_type)))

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
            return storage.to(device=saved_on)
        except RuntimeError:
            raise user_error(
                RuntimeError,
                f"Attempting to deserialize object on a device that is not here: {saved_on}.",
                fix="pass `map_location='cpu'`.",
            ) from None


class CautiousReader(Reader):
    """A pickle is a program. This one lets it call only what builds tensors and containers."""

    stack: list[Any]

    def find_class(self, module: str, name: str) -> Any:
        full_name = f"{module.replace('__builtin__', 'builtins')}.{name}"
        known = HARMLESS | allowed_by_name()
        if full_name not in known and module.startswith("torch."):  # it may have a shorter name
            full_name = pytorch_name(counterpart(module, name)) or full_name
        if full_name not in known:
            raise _refusal(f"Unsupported global: {full_name}")
        return known[full_name]

    def _set_attributes(self) -> None:
        """Otherwise a file could set attributes on a class or a dtype, for the whole program."""
        kind = type(self.stack[-2])
        if kind is not OrderedDict and not any(
            isinstance(each, type) and (kind is each or np.dtype in (each, *kind.__mro__))
            for each in allowed_by_name().values()
            if each is kind
        ):
            raise _refusal(f"it sets the attributes of a {kind.__name__}")
        Reader.dispatch[pickle.BUILD[0]](self)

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
    _check_beginning(f)
    if weights_only is not None and not weights_only:
        return Reader(Archive(f), map_location, **pickle_load_args).load()
    reader = CautiousReader(Archive(f), map_location, **pickle_load_args)
    try:
        return reader.load()
    except Exception as error:
        if is_user_error(error):
            raise
        raise _damaged(f"its pickle makes no sense: {error!r}") from error


def _check_beginning(file: IO[bytes]) -> None:
    if not (hasattr(file, "read") and hasattr(file, "seek")):
        raise user_error(
            AttributeError,
            f"load() takes a path or a file that is seekable, not {type(file).__name__}.",
            fix="wrap bytes in `io.BytesIO`.",
        )
    start = file.tell()
    beginning = file.read(len(_OLD_FORMAT))
    file.seek(start)
    if not beginning:
        raise user_error(
            EOFError,
            "Ran out of input: the file is empty, or has been read to its end.",
            fix="after saving to a buffer, rewind it with `seek(0)`.",
        )
    if beginning == _OLD_FORMAT:
        raise unsupported("the format from before PyTorch 1.6: load and save it again in PyTorch")
    if beginning[:2] != b"PK":
        raise user_error(
            pickle.UnpicklingError,
            f"This file was not written by `torch.save`: it begins with {beginning!r}.",
        )
