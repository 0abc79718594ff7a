"""`torch.optim`"""

from teachgrad._compat import lazy
from teachgrad.optim import lr_scheduler
from teachgrad.optim.adam import Adam, AdamW
from teachgrad.optim.adaptive import Adadelta, Adagrad, RMSprop
from teachgrad.optim.lbfgs import LBFGS
from teachgrad.optim.optimizer import Optimizer
from teachgrad.optim.sgd import SGD

__all__ = [
    "LBFGS", "SGD", "Adadelta", "Adagrad", "Adam", "AdamW", "Optimizer", "RMSprop", "lr_scheduler",
]  # fmt: skip

lazy.explain_missing_names(__name__, "lr_scheduler")
