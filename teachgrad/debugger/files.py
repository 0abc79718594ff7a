"""Writing a file so that a failure half way leaves the old one as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write to. It takes the place of `target` if the block ends without an error."""
    unfinished = target.with_name(f".{target.name[:100]}.{os.getpid()}")
    try:
        yield unfinished
        unfinished.replace(target)
    finally:
        if unfinished.exists():
            unfinished.unlink()
