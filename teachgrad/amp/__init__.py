"""`torch.amp`: automatic mixed precision.

`autocast` runs products in half precision. `GradScaler` keeps small gradients from becoming zero
there.
"""

from teachgrad._compat import lazy
from teachgrad.amp.autocast_mode import autocast, custom_bwd, custom_fwd, is_autocast_available
from teachgrad.amp.grad_scaler import GradScaler

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]

lazy.explain_missing_names(__name__)
