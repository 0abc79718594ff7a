"""The terminal debugger. It draws the views of `teachgrad.debugger`, and knows no engine."""

import os

# Textual waits for the next frame before it paints. At its usual 60 a second, that is half a step.
os.environ.setdefault("TEXTUAL_FPS", "240")
