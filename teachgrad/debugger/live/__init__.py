"""Asking a run what its trace does not hold: run it again, stop at a step, and work there.

`function.Run` does that for a function, in this process. `session.Session` does it for a script, in
a child process, whose side is `plugin.py` and `prompt.py`. Both check the second run against the
trace (`checking.py`), and run the user's code among the same names (`scope.py`).
"""
