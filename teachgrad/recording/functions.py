"""What a trace says about the function behind a hook."""

from types import CodeType
from typing import Any

from teachgrad._frames import Origin, origin_of


def code_of(function: Any) -> CodeType | None:
    """That of the plain function behind a `partial`, a bound method or a callable object."""
    function = getattr(function, "func", function)
    if not (hasattr(function, "__code__") or isinstance(function, type)):
        function = type(function).__call__
    code = getattr(function, "__code__", None)
    return code if isinstance(code, CodeType) else None


def owner_of(function: Any, registrar: Origin) -> Origin:
    """Whose hook this is. `registrar` says whose code registered it."""
    code = code_of(function)
    if code is None:
        return registrar
    origin = origin_of(code.co_filename)
    is_public = origin == "engine" and "." not in code.co_qualname
    return registrar if is_public else origin  # as in `x.register_hook(torch.neg)`
