"""Takes the place of `matplotlib.pyplot` in the browser, so that only a cell that plots fails."""

from typing import NoReturn


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(
        f"`plt.{name}` needs matplotlib, which cannot be installed in the browser. "
        "Go on with the next cell."
    )
