"""Choosing between a value and zero, which is most of what the gradient of a kink does."""

from teachgrad.core.arrays.backend import Array, xp


def zero_unless(keep: Array, values: Array) -> Array:
    """`where(keep, values, 0)`, several times faster: it has no branch to mispredict.

    `values * keep` would turn an infinity into NaN. Multiplying the bits as integers does not.
    """
    if values.itemsize > 8:  # no integer is as wide as complex128
        return xp(values).where(keep, values, 0)
    bits = xp(values).asarray(values).view(f"i{values.itemsize}")
    return xp(values).asarray(bits * keep).view(values.dtype)


def choose(condition: Array, first: Array, second: Array) -> Array:
    """`where(condition, first, second)` for two arrays of one type, by the same trick."""
    if first.itemsize > 8:
        return xp(first).where(condition, first, second)
    module, integers = xp(first), f"i{first.itemsize}"
    a, b = module.asarray(first).view(integers), module.asarray(second).view(integers)
    return module.asarray(b ^ ((a ^ b) * condition)).view(first.dtype)  # b ^ a ^ b is a


def fill_where(mask: Array, value: Array, array: Array) -> Array:
    """`where(mask, value, array)` for one 0-d `value`. A small, broadcast mask costs little."""
    if array.itemsize > 8:
        return xp(array).asarray(xp(array).where(mask, value, array), order="C")
    integers = f"i{array.itemsize}"
    kept_bits = mask.astype(integers) - 1  # all zeros where the mask is true, else all ones
    result = xp(array).asarray(array.view(integers) & kept_bits, order="C")
    result |= value.view(integers) & ~kept_bits
    return result.view(array.dtype)
