"""`torch.nn`"""

from teachgrad._compat import lazy
from teachgrad.nn import attention as attention
from teachgrad.nn import functional as functional
from teachgrad.nn import grad as grad
from teachgrad.nn import init as init
from teachgrad.nn import modules as modules
from teachgrad.nn import parallel as parallel
from teachgrad.nn import parameter as parameter
from teachgrad.nn import utils as utils
from teachgrad.nn.modules import *
from teachgrad.nn.parameter import *

lazy.explain_missing_names(__name__, "functional", "init", "utils")
