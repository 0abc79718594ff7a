"""Events into bytes: one line of JSON each."""

import gzip
import json
import tempfile
from pathlib import Path
from typing import IO, cast

import msgspec

BUFFER_BYTES = 2**18

_encode = msgspec.json.Encoder().encode


def line_of(event: msgspec.Struct) -> bytes:
    try:
        return _encode(event) + b"\n"
    except UnicodeEncodeError:  # a lone surrogate, from a file name or from printed text
        text = json.dumps(msgspec.to_builtins(event), ensure_ascii=False, separators=(",", ":"))
        return text.encode("utf-8", "replace") + b"\n"


def open_for_writing(path: Path, *, compress: bool) -> IO[bytes]:
    if compress:
        return cast(IO[bytes], gzip.open(path, "wb", compresslevel=3))
    return path.open("wb", buffering=BUFFER_BYTES)


def scratch_file() -> IO[bytes]:
    """It has no name, so it cleans up after itself however the process ends."""
    return tempfile.TemporaryFile(prefix="teachgrad-", buffering=BUFFER_BYTES)
