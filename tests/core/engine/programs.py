"""What the files of small programs share. A program takes an engine and returns what it saw."""

import warnings


def outcome(action):
    """What `action` returns or the type of what it raises, and the types of its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = action()
        except Exception as error:
            result = type(error).__name__
    return [result, sorted({each.category.__name__ for each in caught})]


def leaf(torch, *shape):
    return torch.rand(shape or (3,), requires_grad=True)


def programs_in(names):
    """The public functions that a test file defines itself, given its `globals()`."""
    return [
        value
        for name, value in names.items()
        if getattr(value, "__module__", None) == names["__name__"] and not name.startswith("_")
    ]
