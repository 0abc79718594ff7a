"""How long the debugger keeps a person waiting, measured through a pseudo-terminal on Linux."""

import contextlib
import fcntl
import os
import pty
import random
import re
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

import workloads
from timing import cached_bytecode, print_heading, print_row

import teachgrad

TUI = ["-m", "teachgrad", "tui"]
EMPTY_APP = """
import numpy
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self): yield Static("step 1 of")
Empty().run()
"""


class Terminal:
    def __init__(self, words, environment, size=(200, 60)):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
        environment = environment | {"TERM": "xterm-256color"}
        start = time.perf_counter()
        self.process = subprocess.Popen([sys.executable, *words], env=environment, **streams)
        os.close(slave)
        self.first_frame = self.wait_for(b"step 1 of") - start

    def wait_for(self, text):
        seen = b""
        while text not in seen:
            if not select.select([self.master], [], [], 60)[0]:
                raise TimeoutError(f"{text} did not appear")
            seen = seen[-100:] + os.read(self.master, 1 << 20)
        return time.perf_counter()

    def rest(self, seconds=0.15):
        while select.select([self.master], [], [], seconds)[0]:
            os.read(self.master, 1 << 20)

    def press(self, keys, step):
        """The time from the key to the frame that shows `step`, and the drawing thread's share.

        On a busy machine the second is the better guide.
        """
        self.rest()
        start, used = time.perf_counter(), self.processor_time()
        os.write(self.master, keys)
        waited = self.wait_for(b"step %d of" % step) - start
        self.rest()
        return waited, self.processor_time() - used

    def processor_time(self):
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) / 1e9

    def jump(self, step):
        for keys in b":", b"%d" % step:
            os.write(self.master, keys)
            self.rest()
        return self.press(b"\r", step)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"Vm(?:HWM|RSS):\s*(\d+)", status)[1]) / 1e3


def first_frames(commands, environment):
    """The median for each, taking turns."""
    times = [[] for _ in commands]
    for _ in range(6):
        for words, found in zip(commands, times, strict=True):
            with contextlib.closing(Terminal(words, environment)) as terminal:
                found.append(terminal.first_frame)
    return [statistics.median(each[1:]) for each in times]


def make_trace(path, step, steps):
    with teachgrad.record() as trace:
        for _ in range(steps):
            step()
    trace.save(path)
    trace.replay.wait_until_indexed()
    with open(path, "rb") as file:
        return sum(1 for _ in file), trace.replay.totals()[0]


def report(options):
    with tempfile.TemporaryDirectory() as folder, cached_bytecode() as environment:
        tiny, long, deep = (str(Path(folder, name)) for name in ("tiny", "long", "deep"))
        narrow, chain = (
            workloads.narrow(teachgrad, "cpu")[0],
            workloads.chain(teachgrad, "cpu", 3)[0],
        )
        make_trace(tiny, narrow, 1)
        traces = {long: make_trace(long, narrow, 3200), deep: make_trace(deep, chain, 5)}

        commands = [["-c", EMPTY_APP], [*TUI, "hook_order"], [*TUI, tiny], [*TUI, long]]
        empty, example, small, large = first_frames(commands, environment)
        print_heading("First frame of", "Against", "Which takes", "Ratio", "Target")
        print_row(
            "a gallery example", "an empty app", f"{empty:.2f} s", f"{example / empty:.2f}", 2
        )
        print_row(
            f"{traces[long][0]:,} events",
            "a tiny trace",
            f"{small:.2f} s",
            f"{large / small:.2f}",
            2,
        )

        titles = "A step (target 50 ms, at most 100)", "Its CPU time", "A jump (200 ms)"
        print_heading("Trace", *titles, "Memory (500 MB)")
        for path, title in (long, "{:,} events"), (deep, "graphs of 3,000 nodes"):
            (events, steps), chooser = traces[path], random.Random(0)
            terminal, singles, jumps = Terminal([*TUI, path], environment), [], []
            terminal.wait_for(b"of %d" % steps) if path == long else terminal.rest(1)
            for start in chooser.sample(range(2, steps - 10), 10):
                jumps.append(terminal.jump(start)[0])
                singles += [terminal.press(b"l", start + further) for further in range(1, 6)]
            cells = [
                f"{statistics.median(t) * 1e3:.0f} ms, at most {max(t) * 1e3:.0f}"
                for t in (*zip(*singles, strict=True), jumps)
            ]
            print_row(title.format(events), *cells, f"{terminal.peak_megabytes():.0f} MB")
            terminal.close()
