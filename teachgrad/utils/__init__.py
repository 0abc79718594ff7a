"""`torch.utils`"""

from typing import TYPE_CHECKING

from teachgrad._compat import lazy
from teachgrad.utils import hooks as hooks

if TYPE_CHECKING:
    from teachgrad.utils import checkpoint as checkpoint
    from teachgrad.utils import data as data
else:
    __getattr__, __dir__ = lazy.on_first_use(__name__, {})
