"""Seeding a program before it starts, so that an unseeded one can be run a second time.

Each seed is drawn from the system, as it would have been anyway, and then noted in the trace. A
program that sets seeds of its own overrides these.
"""

import os
import random
from collections.abc import Mapping
from importlib import import_module
from typing import Any

HASH_SEED = "PYTHONHASHSEED"  # it decides the order of a set of strings


def with_fresh_seeds(given: Mapping[str, int]) -> dict[str, int]:
    """The engine needs none: it tells which seed it has drawn."""
    draw = random.SystemRandom().getrandbits
    return {"numpy": draw(32), "random": draw(32), **given}


def environment_for(seeds: Mapping[str, int]) -> dict[str, str]:
    """Python takes the seed of `hash` only as it starts. One that the user has set is kept."""
    return {HASH_SEED: _hash_seed(seeds), **os.environ}


def seed_everything(engine: str, seeds: Mapping[str, int]) -> dict[str, int]:
    """In the program's process: seed the engine, NumPy and `random`. Returns all three seeds."""
    torch, numpy_random = import_module(engine), import_module("numpy.random")
    if "torch" in seeds:
        torch.manual_seed(seeds["torch"])
    numpy_random.seed(seeds["numpy"] % 2**32)
    _seed_new_generators(vars(numpy_random.bit_generator), seeds["numpy"])
    random.seed(seeds["random"])
    if os.environ.get(HASH_SEED) == _hash_seed(seeds):
        del os.environ[HASH_SEED]
    return {"torch": torch.initial_seed(), "numpy": seeds["numpy"], "random": seeds["random"]}


def _hash_seed(seeds: Mapping[str, int]) -> str:
    return str(seeds["random"] % 2**32)


def _seed_new_generators(module: dict[str, Any], seed: int) -> None:
    """`default_rng()` takes no notice of `numpy.random.seed`: it asks the system for its seed."""
    from_system = module.get("randbits")
    if from_system is None:
        return
    module["randbits"] = random.Random(f"default_rng {seed}").getrandbits
    if hasattr(os, "register_at_fork"):  # else all forked workers would draw the same numbers
        os.register_at_fork(after_in_child=lambda: module.update(randbits=from_system))
