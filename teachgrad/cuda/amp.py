"""`torch.cuda.amp`, the older spelling of `torch.amp` for a GPU."""

from teachgrad._compat.old_amp import names_for
from teachgrad.core.arrays.dtypes import float16

autocast, GradScaler, custom_fwd, custom_bwd = names_for("cuda", float16)
