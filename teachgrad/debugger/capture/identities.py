"""Ids for live objects, which neither keep them alive nor leave a mark on them."""

import weakref
from typing import Any

from teachgrad.debugger.capture.recorder import Recorder


class _Identity(weakref.ref[Any]):
    __slots__ = ("address", "id")

    address: int
    id: int


class Identities:
    def __init__(self, recorder: Recorder) -> None:
        self._new_id = recorder.new_id
        known: dict[int, _Identity] = {}
        self._known = known

        def on_death(identity: _Identity) -> None:
            known.pop(identity.address, None)  # Python will use this address again
            recorder.forget(identity.id)

        self._on_death = on_death

    def of(self, thing: object) -> int:
        identity = self._known.get(id(thing))
        if identity is None:
            identity = _Identity(thing, self._on_death)
            identity.address, identity.id = id(thing), self._new_id()
            identity = self._known.setdefault(identity.address, identity)
        return identity.id

    def __contains__(self, thing: object) -> bool:
        return id(thing) in self._known

    def clear(self) -> None:
        self._known.clear()
