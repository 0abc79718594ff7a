"""`torch.nn.functional`"""

from teachgrad.core.overrides import make_public as _make_public
from teachgrad.nn.functional._activation import *
from teachgrad.nn.functional._attention import *
from teachgrad.nn.functional._class_loss import *
from teachgrad.nn.functional._conv import *
from teachgrad.nn.functional._distance import *
from teachgrad.nn.functional._dropout import *
from teachgrad.nn.functional._embedding import *
from teachgrad.nn.functional._embedding_bag import *
from teachgrad.nn.functional._grid import *
from teachgrad.nn.functional._linear import *
from teachgrad.nn.functional._loss import *
from teachgrad.nn.functional._multihead import *
from teachgrad.nn.functional._normalization import *
from teachgrad.nn.functional._pooling import *
from teachgrad.nn.functional._resizing import *

_make_public(globals(), __name__)
