"""`torch.optim`"""

from teachgrad.optim.adam import Adam, AdamW
from teachgrad.optim.adaptive import Adadelta, Adagrad, RMSprop
from teachgrad.optim.optimizer import Optimizer
from teachgrad.optim.sgd import SGD

__all__ = ["SGD", "Adadelta", "Adagrad", "Adam", "AdamW", "Optimizer", "RMSprop"]
