"""A process that ends a job's child and its workers, and removes its folder, if the command dies.

Only the command holds the other end of this one's input, so the input ends when the command does,
even by SIGKILL. A thread in the child could not act while the program was inside a long C call.

The workers are found by their parents' ids. A process group would be simpler, but a child with a
group of its own could not read from the terminal.
"""

import os
import signal
import sys
import time

GRACE_SECONDS = 1.0
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # Windows has only the one


def kill_with_workers(pid: int) -> None:
    workers = descendants(pid)  # now, as they get another parent when it ends
    _send(_KILL, pid)
    end(workers)


def descendants(pid: int) -> list[int]:
    """The processes that `pid` has started, and theirs. On Windows none are found."""
    parents, found = _parents(), [pid]
    for parent in found:
        found += [each for each in parents if parents[each] == parent and each not in found]
    return found[1:]


def end(pids: list[int]) -> None:
    """SIGTERM comes first, so that `multiprocessing` can free its shared memory."""
    for pid in pids:
        _send(signal.SIGTERM, pid)
    deadline = time.monotonic() + GRACE_SECONDS
    while pids and time.monotonic() < deadline:
        time.sleep(0.01)
        pids = list(_parents().keys() & pids)
    for pid in pids:
        _send(_KILL, pid)


def _send(number: int, pid: int) -> None:
    try:  # noqa: SIM105  (importing `contextlib` would slow the start)
        os.kill(pid, number)
    except OSError:
        pass  # it has ended by itself


def _parents() -> dict[int, int]:
    """The id of each running process's parent."""
    rows = []
    if sys.platform == "linux":  # where `ps` may not be installed
        for pid in filter(str.isdecimal, os.listdir("/proc")):
            try:
                with open(f"/proc/{pid}/stat", errors="replace") as file:
                    state, parent = file.read().rpartition(")")[2].split()[:2]
            except (OSError, ValueError):
                continue
            rows.append([pid, parent, state])
    elif sys.platform != "win32":
        with os.popen("exec ps -A -o pid= -o ppid= -o state=") as table:
            rows = [line.split() for line in table]
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


if __name__ == "__main__":
    child, folder = sys.argv[1:]
    sys.stdin.read()
    try:
        kill_with_workers(int(child))
    finally:
        import shutil  # only now, so that the start costs little

        shutil.rmtree(folder, ignore_errors=True)
