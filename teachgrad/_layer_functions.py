"""The functions of `nn.functional` that PyTorch also offers as `torch.NAME`."""

from teachgrad.nn.functional import adaptive_avg_pool1d as adaptive_avg_pool1d
from teachgrad.nn.functional import avg_pool1d as avg_pool1d
from teachgrad.nn.functional import bilinear as bilinear
from teachgrad.nn.functional import conv1d as conv1d
from teachgrad.nn.functional import conv2d as conv2d
from teachgrad.nn.functional import conv3d as conv3d
from teachgrad.nn.functional import conv_transpose1d as conv_transpose1d
from teachgrad.nn.functional import conv_transpose2d as conv_transpose2d
from teachgrad.nn.functional import conv_transpose3d as conv_transpose3d
from teachgrad.nn.functional import cosine_similarity as cosine_similarity
from teachgrad.nn.functional import group_norm as group_norm
from teachgrad.nn.functional import layer_norm as layer_norm
from teachgrad.nn.functional import max_pool1d as max_pool1d
from teachgrad.nn.functional import max_pool2d as max_pool2d
from teachgrad.nn.functional import max_pool3d as max_pool3d
from teachgrad.nn.functional import pairwise_distance as pairwise_distance
from teachgrad.nn.functional import pixel_shuffle as pixel_shuffle
from teachgrad.nn.functional import pixel_unshuffle as pixel_unshuffle
from teachgrad.nn.functional import rms_norm as rms_norm
