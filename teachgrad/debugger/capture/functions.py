"""What a trace says about the function behind a hook."""

import inspect
import os
from contextlib import suppress
from types import CodeType
from typing import Any

from teachgrad._frames import Origin, origin_of
from teachgrad.debugger.capture.places import Places
from teachgrad.debugger.trace.events import Place


def code_of(function: Any) -> CodeType | None:
    """That of the function behind a `partial`, a method, a callable object or a decorator."""
    function = getattr(function, "func", function)
    if not (hasattr(function, "__code__") or isinstance(function, type)):
        function = type(function).__call__
    with suppress(ValueError):  # it wraps itself
        function = inspect.unwrap(function, stop=_is_a_hook_itself)
    code = getattr(function, "__code__", None)
    return code if isinstance(code, CodeType) else None


def _is_a_hook_itself(wrapper: Any) -> bool:
    """PyTorch names the tensor hooks behind a multi-grad hook after that."""
    code = getattr(wrapper, "__code__", None)
    return getattr(code, "co_qualname", "").startswith("register_multi_grad_hook.")


def name_of(function: Any) -> str:
    function = getattr(function, "func", function)  # see through functools.partial
    return str(getattr(function, "__name__", type(function).__name__))


def definition_of(function: Any, places: Places) -> Place | None:
    """Where a function of the user's or of a library's begins."""
    code = code_of(function)
    if code is None:
        return None
    if origin_of(code.co_filename) == "library" and os.path.isfile(code.co_filename):
        line = code.co_firstlineno
        return places.source_id(code.co_filename), line, 0, line, 0
    return places.of_code(code)


def owner_of(function: Any, registrar: Origin) -> Origin:
    """Whose hook this is. `registrar` says whose code registered it."""
    code = code_of(function)
    if code is None:
        return registrar
    origin = origin_of(code.co_filename)
    is_public = origin == "engine" and "." not in code.co_qualname and code.co_name[0] != "_"
    return registrar if is_public else origin  # as in `x.register_hook(torch.neg)`
