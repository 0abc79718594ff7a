"""Draws every picture of the debugger in this folder: `python assets/make_screenshots.py`.

It needs `rsvg-convert` (Debian: librsvg2-bin), the DejaVu fonts and Pillow.
"""

import asyncio
import io
import re
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

from teachgrad import Trace
from teachgrad.debugger.cli import main
from teachgrad_tui.app import Debugger

HERE = Path(__file__).parent
TRANSFORMER = str(HERE / "scripts/transformer.py")
RNN = str(HERE / "scripts/rnn.py")

# name: script, size of the terminal, keys
STILLS = {
    "neuron": ("one_neuron", (120, 35), "p right"),
    "run": (RNN, (110, 26), "s"),
    "small": ("retains_grad_last", (80, 24), "n right"),
    "double_backward": ("double_backward", (120, 35), "a"),
    "transformer": (TRANSFORMER, (200, 60), "n"),
}
ANIMATION = ("one_neuron", (120, 35), "p right right right right right right right")
SECONDS_PER_FRAME = 1.8


def load(source: str):
    with tempfile.TemporaryDirectory() as folder:
        main(["record", source, "-o", f"{folder}/trace"])
        return Trace.load(f"{folder}/trace").replay


async def frames(source: str, size: tuple[int, int], keys: str) -> list[str]:
    """The screen after each key, as SVG."""
    app, screens = Debugger(load, load(source)), []
    async with app.run_test(size=size) as pilot:
        for key in keys.split():
            await pilot.press(key)
            await app.workers.wait_for_complete()
            await pilot.pause(0.3)
            screens.append(app.export_screenshot(title="teachgrad tui"))
    return screens


def picture(svg: str) -> Image.Image:
    svg = re.sub(r"(?s)@font-face \{.*?\}", "", svg).replace("Fira Code", "DejaVu Sans Mono")
    svg = svg.replace("font-size: 20px", "font-size: 20.26px")  # this font's cell is 12.2 px then
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    png = subprocess.run(["rsvg-convert", "-z", "0.75"], input=svg.encode(), capture_output=True)
    png.check_returncode()
    return (
        Image.open(io.BytesIO(png.stdout)).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    )


if __name__ == "__main__":
    for name, scene in STILLS.items():
        picture(asyncio.run(frames(*scene))[-1]).save(HERE / f"{name}.png", optimize=True)
    first, *rest = map(picture, asyncio.run(frames(*ANIMATION)))
    duration = SECONDS_PER_FRAME * 1000
    first.save(HERE / "stepping.gif", save_all=True, append_images=rest, duration=duration, loop=0)
