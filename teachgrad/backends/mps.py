"""Apple's GPUs, which teachgrad does not use."""


def is_available() -> bool:
    return False


is_built = is_available
