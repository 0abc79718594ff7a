"""What to record. The same choices serve `teachgrad.record()` and the command line."""

from dataclasses import dataclass
from typing import get_args

from teachgrad.debugger.trace.values import Detail

ENGINES = ("teachgrad", "torch")


@dataclass(frozen=True)
class Settings:
    values: Detail = "elements"
    max_elements: int = 100  # a larger tensor is described by its statistics
    sources: bool = True  # whether the user's source files travel in the trace
    passes: tuple[int, int | None] | None = None  # the first and last to record, counted from 1
    max_megabytes: float = 1024  # past this the recording stops, and the program goes on
    watch_writes: bool = False  # see real PyTorch's writes and cuts too; teachgrad's always are

    def __post_init__(self) -> None:
        if self.values not in get_args(Detail):
            raise ValueError(f"values must be one of {get_args(Detail)}, not {self.values!r}")
        if self.max_elements < 0 or not self.max_megabytes > 0:
            raise ValueError("max_elements cannot be negative, and max_megabytes must be above 0")
        first, last = self.passes or (1, None)
        if first < 1 or (last is not None and last < first):
            raise ValueError(f"passes count upwards from 1, so {first} to {last} holds none")
