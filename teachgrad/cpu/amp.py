"""`torch.cpu.amp`, the older spelling of `torch.amp` for the CPU."""

from teachgrad._compat.old_amp import names_for
from teachgrad.core.arrays.dtypes import bfloat16

autocast, GradScaler = names_for("cpu", bfloat16)[:2]
