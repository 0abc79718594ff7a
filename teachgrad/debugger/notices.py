"""The categories of the `Warned` events that teachgrad itself adds to a trace."""

CELL_FAILED = "CellFailed"  # the error before it ended a notebook's cell, and the next cell ran
NEEDS_PYTORCH = "NeedsPyTorch"  # the error that follows is a limit of teachgrad's engine
