"""`torch.__version__`: a string that compares as a version, so that 2.13 comes after 2.4."""

import operator
import re
from collections.abc import Callable
from typing import Any

from teachgrad import _version


def _release(version: str | tuple[int, ...]) -> tuple[int, ...] | None:
    """The leading numbers, padded so that 2.1 is 2.1.0."""
    text = ".".join(map(str, version)) if isinstance(version, tuple) else version
    found = re.match(r"\d+(\.\d+)*", text)
    return (*map(int, found[0].split(".")), 0, 0)[:3] if found else None


def _by_release(compare: Callable[[Any, Any], bool]) -> Callable[[str, Any], bool]:
    def method(self: str, other: Any) -> bool:
        ours, theirs = _release(self), isinstance(other, str | tuple) and _release(other)
        return compare(ours, theirs) if ours and theirs else compare(str(self), other)

    return method


class TorchVersion(str):
    __slots__ = ()

    __lt__ = _by_release(operator.lt)
    __le__ = _by_release(operator.le)
    __gt__ = _by_release(operator.gt)
    __ge__ = _by_release(operator.ge)


# Programs test it to learn which features they may use, so it begins with PyTorch's number.
__version__ = TorchVersion(f"{_version.PYTORCH_VERSION}+teachgrad.{_version.VERSION}")
