"""The stand-in's devices: which is current, what each holds, and what has crossed to the host."""

import time
from collections import Counter
from types import SimpleNamespace

COUNT = 2
TOTAL_BYTES = 1 << 32

traffic = Counter()  # "to device", "to host", "between devices" and "synchronisation"
state = SimpleNamespace(current=0)
_used, _held, _limits = [0] * COUNT, [0] * COUNT, [0] * COUNT


class Block:
    """One allocation, on the current device."""

    __slots__ = ("device_id", "size")

    def __init__(self, nbytes):
        self.device_id, self.size = state.current, 0
        size, used = -(-nbytes // 512) * 512, _used[state.current]
        if used + size > (_limits[state.current] or TOTAL_BYTES):
            raise MemoryError(f"Out of memory allocating {size:,} bytes (so far: {used:,} bytes).")
        self.size = size
        _used[state.current] += size
        _held[state.current] = max(_held[state.current], used + size)

    def __del__(self):
        _used[self.device_id] -= self.size


class Pool:
    def used_bytes(self):
        return _used[state.current]

    def total_bytes(self):
        return _held[state.current]

    def free_all_blocks(self):
        _held[state.current] = _used[state.current]

    def set_limit(self, size=None):
        _limits[state.current] = size


class Device:
    def __init__(self, device):
        self.id = device

    def __enter__(self):
        self._previous, state.current = state.current, self.id

    def __exit__(self, *exc_info):
        state.current = self._previous

    def synchronize(self):
        traffic["synchronisation"] += 1

    @property
    def mem_info(self):
        return TOTAL_BYTES - _held[self.id], TOTAL_BYTES


class Event:
    done = True

    def __init__(self, block=False, disable_timing=False):
        self._time = None

    def record(self):
        self._time = time.perf_counter()

    def synchronize(self):
        traffic["synchronisation"] += 1


def get_elapsed_time(start_event, end_event):
    return (end_event._time - start_event._time) * 1000


runtime = SimpleNamespace(
    getDeviceCount=lambda: COUNT,
    getDevice=lambda: state.current,
    setDevice=lambda device: setattr(state, "current", device),
    getDeviceProperties=lambda device: {
        "name": b"the stand-in",
        "major": 0,
        "minor": 0,
        "totalGlobalMem": TOTAL_BYTES,
        "multiProcessorCount": 0,
    },
)
