"""The operators that PyTorch offers as `torch.NAME`: each family's `__all__`."""

from teachgrad.operators.activations import *
from teachgrad.operators.arithmetic import *
from teachgrad.operators.blending import *
from teachgrad.operators.casting import *
from teachgrad.operators.clamping import *
from teachgrad.operators.comparison import *
from teachgrad.operators.copying import *
from teachgrad.operators.counting import *
from teachgrad.operators.creation import *
from teachgrad.operators.cumulative import *
from teachgrad.operators.diagonals import *
from teachgrad.operators.dimensions import *
from teachgrad.operators.einsum import *
from teachgrad.operators.error_function import *
from teachgrad.operators.exponential import *
from teachgrad.operators.extremes import *
from teachgrad.operators.hard_activations import *
from teachgrad.operators.hyperbolic import *
from teachgrad.operators.indexing import *
from teachgrad.operators.inspection import *
from teachgrad.operators.interchange import *
from teachgrad.operators.joining import *
from teachgrad.operators.logic import *
from teachgrad.operators.masks import *
from teachgrad.operators.matmul import *
from teachgrad.operators.matrices import *
from teachgrad.operators.norms import *
from teachgrad.operators.patterns import *
from teachgrad.operators.powers import *
from teachgrad.operators.printing import *
from teachgrad.operators.products import *
from teachgrad.operators.rearranging import *
from teachgrad.operators.rectifiers import *
from teachgrad.operators.remainders import *
from teachgrad.operators.reshaping import *
from teachgrad.operators.rounding import *
from teachgrad.operators.sampling import *
from teachgrad.operators.scatter import *
from teachgrad.operators.scatter_reducing import *
from teachgrad.operators.searching import *
from teachgrad.operators.selection import *
from teachgrad.operators.signs import *
from teachgrad.operators.slices_by_index import *
from teachgrad.operators.slicing import *
from teachgrad.operators.softmax import *
from teachgrad.operators.sorting import *
from teachgrad.operators.splitting import *
from teachgrad.operators.squeezing import *
from teachgrad.operators.stacking import *
from teachgrad.operators.statistics import *
from teachgrad.operators.storage import *
from teachgrad.operators.strided import *
from teachgrad.operators.summing import *
from teachgrad.operators.tensor_products import *
from teachgrad.operators.transposing import *
from teachgrad.operators.trigonometry import *
from teachgrad.operators.untied_views import *

# isort: split
from teachgrad.operators import out as _out

_out.add_out_arguments(globals())
