"""Finding the pickle and the blocks of memory in a saved file, of either format."""

import io
import pickle
import pickletools
import struct
import sys
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, TypeAlias

import numpy as np

from teachgrad.core.arrays import Array, dtypes
from teachgrad.core.errors import is_user_error, unsupported, user_error
from teachgrad.core.operators.access.storage import TypedStorage
from teachgrad.core.operators.creation.factories import write
from teachgrad.serialization.vocabulary import OLD_MAGIC

_OLD_BEGINNING = pickle.dumps(OLD_MAGIC, protocol=2)[2:-1]  # without what depends on the protocol
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    OSError,
    ValueError,
    OverflowError,
    LookupError,
    RuntimeError,
    MemoryError,
)


def damaged(problem: object) -> RuntimeError:
    return user_error(
        RuntimeError,
        f"failed reading zip archive or older file: it is damaged or incomplete ({problem}).",
        fix="copy or download it again, or go back to an earlier checkpoint.",
    )


@contextmanager
def _explaining_damage() -> Iterator[None]:
    try:
        yield
    except _SIGNS_OF_DAMAGE as error:
        raise error if is_user_error(error) else damaged(error) from None


def _elements(data: bytes, dtype: dtypes.dtype, count: int, big_endian: bool = False) -> Array:
    if len(data) != count * dtype.itemsize:
        raise damaged(f"a block has {len(data)} bytes for {count} elements of {dtype}")
    elements = np.frombuffer(data, dtype.array_type)
    return elements.copy() if big_endian == (sys.byteorder == "big") else elements.byteswap()


class Archive:
    """A zip file. Each record is checked against its checksum as it is read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._zip = zipfile.ZipFile(file)
        names = self._zip.namelist()
        if any(name.endswith("/constants.pkl") for name in names):
            raise unsupported("TorchScript archives")
        pickles = [name for name in names if name.rpartition("/")[2] == "data.pkl"]
        if not pickles:
            raise user_error(
                RuntimeError,
                f"This zip archive was not written by `torch.save`: it holds {names[:3]}.",
                fix="if the checkpoint is inside it, unpack it first.",
            )
        self._folder = pickles[0].removesuffix("data.pkl")
        self.pickled = self._zip.read(pickles[0])
        order = f"{self._folder}byteorder"
        self._big_endian = order in names and self._zip.read(order) == b"big"

    def block(self, key: str, dtype: dtypes.dtype, count: int) -> Array:
        with _explaining_damage():
            data = self._zip.read(f"{self._folder}data/{key}")
        return _elements(data, dtype, count, self._big_endian)


class OldFile:
    """Pickles and blocks in a row. Only the pickle knows where a block ends, so it goes first."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        *_, self.pickled, listing = [self._next_pickle() for _ in range(5)]
        self._keys = [arg for _, arg, _ in pickletools.genops(listing) if isinstance(arg, str)]
        self._start = file.tell()
        self._unclaimed = file.seek(0, io.SEEK_END) - self._start

    def _next_pickle(self) -> bytes:
        """The bytes of the next pickle. It is only scanned for its end: nothing in it runs."""
        start = self._file.tell()
        deque(pickletools.genops(self._file), maxlen=0)
        length = self._file.tell() - start
        self._file.seek(start)
        return self._file.read(length)

    def block(self, key: str, dtype: dtypes.dtype, count: int) -> Array:
        """Zeros, until `fill` is called."""
        self._unclaimed -= 8 + count * dtype.itemsize
        if self._unclaimed < 0 or key not in self._keys:
            raise damaged(f"it ends before block {key} does")
        return np.zeros(count, dtype.array_type)

    def fill(self, blocks: Mapping[str, TypedStorage]) -> None:
        self._file.seek(self._start)
        with _explaining_damage():
            for block in map(blocks.__getitem__, self._keys):
                (count,) = struct.unpack("<q", self._file.read(8))
                data = self._file.read(block.nbytes())
                write(block._row._array, _elements(data, block.dtype, count))


SavedFile: TypeAlias = Archive | OldFile


def open_saved(file: IO[bytes]) -> SavedFile:
    start = file.tell()
    beginning = file.read(32)
    file.seek(start)
    if not beginning:
        raise user_error(
            EOFError,
            "Ran out of input: the file is empty, or has been read to its end.",
            fix="after saving to a buffer, rewind it with `seek(0)`.",
        )
    zipped = beginning.startswith(b"PK")
    if not (zipped or _OLD_BEGINNING in beginning):
        raise user_error(
            pickle.UnpicklingError,
            f"This file was not written by `torch.save`: it begins with {beginning!r}.",
            fix="a failed download often leaves a web page or a Git LFS pointer in its place.",
        )
    with _explaining_damage():
        return Archive(file) if zipped else OldFile(file)
