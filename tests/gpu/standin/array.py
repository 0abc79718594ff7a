"""The stand-in's array. It wraps NumPy's: a subclass would be converted without a murmur."""

from types import SimpleNamespace

import numpy as np

from tests.gpu.standin import names
from tests.gpu.standin.machine import COUNT, Block, Device, state, traffic

_DEVICES = [Device(index) for index in range(COUNT)]
_SCALARS = bool | int | float | complex | np.generic
_TAKE_SEQUENCES_OF_ARRAYS = "concatenate", "stack"


class Misuse(BaseException):
    """CuPy would refuse this or give a wrong answer. No `except` in teachgrad can hide it."""


class ndarray:
    __module__ = "cupy"
    __slots__ = ("__weakref__", "_block", "_data", "base", "dtype", "ndim", "shape", "size")
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, data, block, base=None):
        self._data, self._block, self.base = data, block, base
        self.shape, self.dtype, self.ndim, self.size = data.shape, data.dtype, data.ndim, data.size

    strides = property(lambda self: self._data.strides)
    itemsize = property(lambda self: self._data.itemsize)
    nbytes = property(lambda self: self._data.nbytes)
    device = property(lambda self: _DEVICES[self._block.device_id])
    data = property(lambda self: SimpleNamespace(ptr=self._data.__array_interface__["data"][0]))
    real = property(lambda self: _view(self._data.real, self))
    imag = property(lambda self: _view(self._data.imag, self))
    T = property(lambda self: self.transpose())

    @property
    def flags(self):
        flags = self._data.flags
        return SimpleNamespace(c_contiguous=flags.c_contiguous, f_contiguous=flags.f_contiguous)

    def __len__(self):
        return len(self._data)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def __array__(self, dtype=None, copy=None):
        raise Misuse("implicit conversion to a NumPy array")

    def get(self):
        traffic["to host"] += 1
        traffic["synchronisation"] += 1
        return self._data.copy("C")

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __reduce__(self):
        return upload, (self.get(),)

    def __getitem__(self, key):
        key, is_basic = _key_on_host(key)
        if is_basic:
            return _view(self._data[key], self)
        return _new(_in_bounds(on_host(self).__getitem__, key))

    def __setitem__(self, key, value):
        (key, is_basic), data = _key_on_host(key), on_host(self)
        value = np.asarray(_operand(value)).astype(self.dtype)
        _in_bounds(data.__setitem__, key, value)
        if not is_basic and not np.array_equal(*np.broadcast_arrays(data[key], value), True):
            raise Misuse("unequal values for one position: CuPy keeps any one of them")

    def copy(self, order="C"):
        traffic["between devices"] += self._block.device_id != state.current
        return ndarray(self._data.copy(order), Block(self.nbytes))

    def __matmul__(self, other):
        return _new(on_host(self) @ on_host(other))


def _new(data, keep_order=False):
    """Even a single number is an array."""
    data = np.asarray(data, order="K" if keep_order else "C")
    return ndarray(data, Block(data.nbytes))


def _view(data, of):
    if not data.flags.writeable:
        data.flags.writeable = True  # CuPy has no read-only arrays
    return ndarray(data, of._block, of if of.base is None else of.base)


def upload(data):
    traffic["to device"] += 1
    return _new(data, keep_order=data.flags.f_contiguous)


def on_host(array, keep=False):
    """The elements of a kernel's operand, which must be on the current device."""
    if type(array) is not ndarray:
        raise Misuse(f"CuPy needs one of its arrays here, not {type(array)}")
    if array._block.device_id != state.current:
        raise Misuse(f"an array on device {array.device.id}, while {state.current} is current")
    return array if keep else array._data


def _operand(value):
    return value if type(value) is not ndarray and isinstance(value, _SCALARS) else on_host(value)


def _key_on_host(key):
    parts, is_basic = [], True
    for part in key if type(key) is tuple else (key,):
        if isinstance(part, list | np.ndarray):
            part = upload(np.asarray(part))
        if type(part) is ndarray:
            part, is_basic = on_host(part), False
            traffic["synchronisation"] += part.dtype == bool
        parts.append(part)
    if is_basic and ... not in parts:
        parts.append(...)  # so that one element is a view too
    return tuple(parts), is_basic


def _in_bounds(function, *args, **keywords):
    try:
        return function(*args, **keywords)
    except IndexError as error:
        if "out of bounds for" in str(error) and "size" in str(error):
            raise Misuse(f"CuPy would wrap this index around: {error}") from None
        raise


def _check_keywords(name, keywords, allowed):
    if unknown := keywords.keys() - allowed:
        raise Misuse(f"CuPy's {name} is not known to take {unknown}")


def routine(name, function, keywords):
    """NumPy's `function`, for the stand-in's arrays."""
    allowed, is_view = set(keywords.split()), name in names.VIEWS

    def unwrap(value):
        if type(value) is ndarray:
            return value._data if is_view else on_host(value)
        if isinstance(value, np.ndarray):
            raise Misuse(f"a NumPy array was given to {name}")
        return value

    def wrap(result, sources):
        if isinstance(result, tuple | list):
            return tuple([wrap(each, sources) for each in result])
        for source in sources:
            if result is source._data:
                return source if name != "view" else _view(result, source)
            if is_view and result.base is not None and _shares(result, source._data):
                return _view(result, source)
        if is_view:  # it had to copy after all
            for source in sources:
                on_host(source)
        return _new(result, name in names.KEEP_ORDER)

    def call(*args, **keywords):
        _check_keywords(name, keywords, allowed)
        traffic["synchronisation"] += name in names.SYNCHRONISING
        sources = [each for each in (*args, *keywords.values()) if type(each) is ndarray]
        if name in _TAKE_SEQUENCES_OF_ARRAYS:
            args = [on_host(each) for each in args[0]], *args[1:]
        elif name in _NEED_AN_ARRAY and type(args[0]) is not ndarray:
            on_host(args[0])
        keywords = {key: unwrap(value) for key, value in keywords.items()}
        result = _in_bounds(function, *map(unwrap, args), **keywords)
        return None if result is None else wrap(result, sources)

    return call


_NEED_AN_ARRAY = names.FUNCTIONS.keys() - {"arange", "einsum", "empty", "eye", "full", "ix_"}
_NEED_AN_ARRAY -= {"ones", "zeros"}


def _shares(view, array):
    return _root(view) is _root(array)


def _root(array):
    while getattr(array, "base", None) is not None:
        array = array.base
    return array


def _flushed(values):
    """CuPy compiles with `-ftz=true`: its arithmetic takes a denormal float32 for zero."""
    if getattr(values, "dtype", None) != np.float32:
        return values
    is_denormal = (abs(values) < np.finfo(np.float32).tiny) & (values != 0)
    return np.where(is_denormal, np.copysign(0, values), values) if is_denormal.any() else values


class ufunc:
    def __init__(self, name):
        self._name, self._function = name, getattr(np, name)

    def __call__(self, *operands, out=None, dtype=None, casting="same_kind"):
        if len(operands) > self._function.nin:
            *operands, out = operands
        operands = [_flushed(_operand(each)) for each in operands]
        if self._name in names.INEXACT_FOR_FLOATS and np.result_type(*operands).kind == "f":
            raise Misuse(f"CuPy's {self._name} rounds the quotient of floats first")
        if out is None:
            return _new(_flushed(self._function(*operands, dtype=dtype, casting=casting)))
        self._function(*operands, out=on_host(out), dtype=dtype, casting=casting)
        out._data[...] = _flushed(out._data)
        return out

    def at(self, a, indices, b):
        if a.dtype.char not in names.AT_TYPES.get(self._name, ""):
            raise Misuse(f"CuPy has no {self._name}.at for {a.dtype}")
        _in_bounds(self._function.at, on_host(a), _key_on_host(indices)[0], _operand(b))


def _add_operators():
    for name, keywords in names.METHODS.items():
        if name not in vars(ndarray):
            setattr(ndarray, name, routine(name, getattr(np.ndarray, name), keywords))
    unary = {"neg": "negative", "pos": "positive", "abs": "absolute", "invert": "invert"}
    for operator, name in unary.items():
        setattr(ndarray, f"__{operator}__", lambda a, f=ufunc(name): f(a))  # noqa: B008
    binary = {
        "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "true_divide",
        "floordiv": "floor_divide", "mod": "remainder", "pow": "power", "and": "bitwise_and",
        "or": "bitwise_or", "xor": "bitwise_xor", "lshift": "left_shift", "rshift": "right_shift",
        "eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal", "gt": "greater",
        "ge": "greater_equal",
    }  # fmt: skip
    for operator, name in binary.items():
        function = ufunc(name)
        setattr(ndarray, f"__{operator}__", lambda a, b, f=function: f(a, b))
        setattr(ndarray, f"__r{operator}__", lambda a, b, f=function: f(b, a))
        setattr(ndarray, f"__i{operator}__", lambda a, b, f=function: f(a, b, out=a))


_add_operators()
