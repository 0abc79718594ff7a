"""Random tensors."""

__all__: list[str] = []
__all__ += ["manual_seed"]


def manual_seed(seed: int) -> None:
    import numpy

    numpy.random.seed(seed)
