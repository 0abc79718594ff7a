"""`torch.save` and `torch.load`, in PyTorch's own file format: each reads what the other wrote.

The file is a zip archive. `data.pkl` is a pickle of the object, in which each tensor is a call that
rebuilds it from a numbered block of memory, and `data/NUMBER` holds the bytes of that block.

Before PyTorch 1.6 there was no archive: five pickles in a row (three of header, the object, the
names of the blocks), then each block after its length. Many published weights are in that form.
"""

from teachgrad.serialization.loading import load
from teachgrad.serialization.saving import save
from teachgrad.serialization.trust import (
    add_safe_globals,
    clear_safe_globals,
    get_safe_globals,
    safe_globals,
)

__all__ = [
    "add_safe_globals",
    "clear_safe_globals",
    "get_safe_globals",
    "load",
    "safe_globals",
    "save",
]
