"""The layers, under PyTorch's file names."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from teachgrad.nn.modules.activation import *
from teachgrad.nn.modules.attention import *
from teachgrad.nn.modules.batchnorm import *
from teachgrad.nn.modules.container import *
from teachgrad.nn.modules.conv import *
from teachgrad.nn.modules.data_parallel import *
from teachgrad.nn.modules.distance import *
from teachgrad.nn.modules.dropout import *
from teachgrad.nn.modules.embedding_bag import *
from teachgrad.nn.modules.flatten import *
from teachgrad.nn.modules.fold import *
from teachgrad.nn.modules.instancenorm import *
from teachgrad.nn.modules.lazy import *
from teachgrad.nn.modules.linear import *
from teachgrad.nn.modules.loss import *
from teachgrad.nn.modules.module import *
from teachgrad.nn.modules.normalization import *
from teachgrad.nn.modules.padding import *
from teachgrad.nn.modules.pooling import *
from teachgrad.nn.modules.rnn import *
from teachgrad.nn.modules.sparse import *
from teachgrad.nn.modules.transformer import *
from teachgrad.nn.modules.upsampling import *

if not _TYPE_CHECKING:  # the classes alone: `utils` and `attention` here would hide those of `nn`
    __all__ = [name for name in dir() if name[0].isupper()]
