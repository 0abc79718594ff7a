"""Writing an object to a file that PyTorch can read too."""

import io
import os
import pickle
import secrets
import shutil
import struct
import sys
import zipfile
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from teachgrad.core.arrays import devices, formats
from teachgrad.core.arrays.layout import geometry_of, memory_of
from teachgrad.core.arrays.shapes import Size
from teachgrad.core.copying import warn_of_lost_hooks
from teachgrad.core.engine.hooks import RemovableHandle
from teachgrad.core.errors import unsupported, user_error
from teachgrad.core.operators.access.storage import Storage, TypedStorage
from teachgrad.core.tensor import Tensor, wrap
from teachgrad.nn.modules.module import Module
from teachgrad.nn.parameter import Parameter
from teachgrad.serialization import modules, vocabulary

ALIGNMENT = 64  # PyTorch can map a block straight into memory if it starts at a multiple of this


class Writer(pickle._Pickler):  # the one written in Python, whose `save` can be overridden
    """Pickles under PyTorch's names, and sets the tensors' memory aside in `blocks`."""

    write: Any
    proto: int

    def __init__(self, file: IO[bytes], protocol: int, zipped: bool) -> None:
        super().__init__(file, protocol)
        self._padding = () if zipped else (None,)  # the old format has a field that is never used
        self.blocks: list[Tensor] = []
        self._numbers: dict[tuple[Any, ...], int] = {}
        self._hook_tables: dict[int, dict[int, modules.WrappedHook]] = {}

    def persistent_id(self, obj: Any) -> Any:
        if not isinstance(obj, Storage):
            return None
        row = obj._row
        place = row.device, row.data_ptr(), len(row), row.dtype  # equal for a tensor and its views
        number = self._numbers.setdefault(place, len(self.blocks))
        if number == len(self.blocks):
            self.blocks.append(row)
        kind = vocabulary.STORAGE_KINDS[row.dtype]
        return "storage", kind, str(number), str(row.device), len(row), *self._padding

    def save(self, obj: Any, save_persistent_id: bool = True) -> None:
        if name := vocabulary.pytorch_name(obj):
            module, _, name = name.rpartition(".")
            self.write(pickle.GLOBAL + f"{module}\n{name}\n".encode())
        else:
            super().save(obj, save_persistent_id)  # type: ignore[misc]

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Tensor) and type(obj).__reduce_ex__ is Tensor.__reduce_ex__:
            return _recipe(obj)
        if isinstance(obj, Size):
            return Size, (tuple(obj),)
        if isinstance(obj, devices.device):
            return devices.device, (obj.type,) if obj.index is None else (obj.type, obj.index)
        if isinstance(obj, formats.layout):
            return vocabulary.rebuild_layout, (repr(obj),)
        if isinstance(obj, Module | RemovableHandle):
            return self._module_recipe(obj)
        if id(obj) in self._hook_tables:  # not replaced by a copy, since handles refer to it too
            return OrderedDict, (), None, None, iter(self._hook_tables[id(obj)].items())
        return NotImplemented

    def _module_recipe(self, owner: Module | RemovableHandle) -> Any:
        recipe = owner.__reduce_ex__(self.proto)
        if isinstance(recipe, str) or len(recipe) < 3:  # the user's own, with no state
            return recipe
        if isinstance(owner, Module) and vars(owner).get("_load_state_dict_pre_hooks"):
            self._hook_tables[id(owner._load_state_dict_pre_hooks)] = modules.wrapped_hooks(owner)
        return *recipe[:2], modules.to_pytorch(owner, recipe[2]), *recipe[3:]


def _recipe(tensor: Tensor) -> tuple[Any, ...]:
    """The call that rebuilds `tensor`. Its `.grad`, its history and its hooks are left out."""
    warn_of_lost_hooks(tensor)
    hooks: OrderedDict[int, Any] = OrderedDict()
    if type(tensor) is Parameter:
        parts = wrap(tensor._array), tensor.requires_grad, hooks
        if vars(tensor):
            return vocabulary.rebuild_parameter_with_state, (*parts, vars(tensor))
        return vocabulary.rebuild_parameter, parts
    shape, strides, offset = geometry_of(tensor._array)
    storage = TypedStorage(wrap(memory_of(tensor._array)))
    args = storage, offset, shape, strides, tensor.requires_grad, hooks
    if type(tensor) is Tensor and not vars(tensor):
        return vocabulary.rebuild_tensor, args
    kind = type(tensor)
    return vocabulary.rebuild_from_type, (vocabulary.rebuild_tensor, kind, args, vars(tensor))


def save(
    obj: object,
    f: str | os.PathLike[str] | IO[bytes],
    pickle_module: Any = pickle,
    pickle_protocol: int = 2,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Write `obj` to a path or an open binary file. If this fails, the path keeps its old file."""
    if pickle_module is not pickle:
        raise unsupported("another `pickle_module`")
    if not (isinstance(f, str | os.PathLike) or hasattr(f, "write")):
        raise user_error(
            AttributeError,
            f"expected 'f' to be a path or a file with a 'write' method, not {type(f).__name__}.",
            fix="the object comes first: `torch.save(obj, path)`.",
        )
    pickled = io.BytesIO()
    writer = Writer(pickled, pickle_protocol, _use_new_zipfile_serialization)
    writer.dump(obj)
    write = _write_archive if _use_new_zipfile_serialization else _write_in_a_row
    with _replacing(Path(f)) if isinstance(f, str | os.PathLike) else nullcontext(f) as file:
        write(file, pickled.getvalue(), writer.blocks)


def _write_in_a_row(file: IO[bytes], pickled: bytes, blocks: list[Tensor]) -> None:
    machine = {"protocol_version": vocabulary.OLD_VERSION, "little_endian": True}
    for header in vocabulary.OLD_MAGIC, vocabulary.OLD_VERSION, machine:
        pickle.dump(header, file, protocol=2)
    file.write(pickled)
    pickle.dump([str(number) for number in range(len(blocks))], file, protocol=2)
    for block in blocks:
        array = devices.to_host(block._array)
        file.write(struct.pack("<q", len(array)))
        file.write((array if sys.byteorder == "little" else array.byteswap()).tobytes())


def _write_archive(file: IO[bytes], pickled: bytes, blocks: list[Tensor]) -> None:
    with zipfile.ZipFile(file, "w") as archive:

        def add(name: str, data: bytes) -> None:
            entry = zipfile.ZipInfo(f"archive/{name}")  # undated, so equal objects give equal files
            header_end = archive.start_dir + 34 + len(entry.filename)
            padding = -header_end % ALIGNMENT
            entry.extra = struct.pack(f"<2sH{padding}x", b"FB", padding)
            archive.writestr(entry, data)

        add("data.pkl", pickled)
        add("byteorder", sys.byteorder.encode())
        for number, block in enumerate(blocks):
            add(f"data/{number}", devices.to_host(block._array).tobytes())
        add("version", b"3\n")


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A new file beside `path`, which takes its place only once it is complete and on the disk."""
    if not path.parent.is_dir():
        raise user_error(
            RuntimeError,
            f"Parent directory {path.parent} does not exist.",
            fix="create it first, with `os.makedirs(..., exist_ok=True)`.",
        )
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise user_error(RuntimeError, f"File {path} cannot be opened for writing.")
    if path.exists() and not path.is_file():  # a pipe or a device must stay what it is
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()  # a link keeps pointing at the file
    draft = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
