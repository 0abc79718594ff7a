"""A dict of limited size, so that reading a long run takes no more memory than a short one."""

from collections import OrderedDict
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

MAX_ENTRIES = 20_000


class BoundedDict(OrderedDict[K, V]):
    """When it is full, it forgets the entry that was set longest ago."""

    def __setitem__(self, key: K, value: V) -> None:
        super().__setitem__(key, value)
        self.move_to_end(key)
        if len(self) > MAX_ENTRIES:
            self.popitem(last=False)
