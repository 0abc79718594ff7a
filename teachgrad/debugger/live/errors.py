"""Why a step cannot be reached."""


class CannotReach(RuntimeError):
    """The second run did not get to the step. The message says why."""


class Departed(CannotReach):
    """The second run is not the recorded one, so its values say nothing about the trace."""

    def __init__(self, step: int, detail: str) -> None:
        super().__init__(step, detail)
        self.step, self.detail = step, detail

    def __str__(self) -> str:
        return f"the second run departs from the trace at step {self.step}: {self.detail}"
