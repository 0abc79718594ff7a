"""A process that ends a job's child, and removes its folder, if the command is killed.

Only the command holds the other end of this one's input, so the input ends when the command does,
even by SIGKILL. A thread in the child could not act while the program was inside a long C call.
"""

import os
import signal
import sys

if __name__ == "__main__":
    pid, folder = sys.argv[1:]
    sys.stdin.read()
    try:
        os.kill(int(pid), getattr(signal, "SIGKILL", signal.SIGTERM))
    finally:
        import shutil  # only now, so that the start costs little

        shutil.rmtree(folder, ignore_errors=True)
