"""The operators that PyTorch offers as `torch.NAME`: each family's `__all__`."""

from teachgrad.core.operators.access.inspection import *
from teachgrad.core.operators.access.interchange import *
from teachgrad.core.operators.access.printing import *
from teachgrad.core.operators.access.storage import *
from teachgrad.core.operators.complex.parts import *
from teachgrad.core.operators.composites import *
from teachgrad.core.operators.copies.casting import *
from teachgrad.core.operators.copies.copying import *
from teachgrad.core.operators.copies.diagonals import *
from teachgrad.core.operators.copies.joining import *
from teachgrad.core.operators.copies.rearranging import *
from teachgrad.core.operators.copies.stacking import *
from teachgrad.core.operators.creation.factories import *
from teachgrad.core.operators.creation.patterns import *
from teachgrad.core.operators.creation.sampling import *
from teachgrad.core.operators.indexing.advanced import *
from teachgrad.core.operators.indexing.masks import *
from teachgrad.core.operators.indexing.scatter import *
from teachgrad.core.operators.indexing.scatter_reducing import *
from teachgrad.core.operators.indexing.slices_by_index import *
from teachgrad.core.operators.linalg.einsum import *
from teachgrad.core.operators.linalg.low_rank import *
from teachgrad.core.operators.linalg.matmul import *
from teachgrad.core.operators.linalg.matrices import *
from teachgrad.core.operators.linalg.orthogonal import *
from teachgrad.core.operators.linalg.products import *
from teachgrad.core.operators.linalg.singular_values import *
from teachgrad.core.operators.linalg.tensor_products import *
from teachgrad.core.operators.linalg.triangular import *
from teachgrad.core.operators.pointwise.activations import *
from teachgrad.core.operators.pointwise.arithmetic import *
from teachgrad.core.operators.pointwise.blending import *
from teachgrad.core.operators.pointwise.clamping import *
from teachgrad.core.operators.pointwise.comparison import *
from teachgrad.core.operators.pointwise.error_function import *
from teachgrad.core.operators.pointwise.exponential import *
from teachgrad.core.operators.pointwise.hard_activations import *
from teachgrad.core.operators.pointwise.hyperbolic import *
from teachgrad.core.operators.pointwise.logic import *
from teachgrad.core.operators.pointwise.powers import *
from teachgrad.core.operators.pointwise.rectifiers import *
from teachgrad.core.operators.pointwise.remainders import *
from teachgrad.core.operators.pointwise.rounding import *
from teachgrad.core.operators.pointwise.selection import *
from teachgrad.core.operators.pointwise.signs import *
from teachgrad.core.operators.pointwise.trigonometry import *
from teachgrad.core.operators.reductions.counting import *
from teachgrad.core.operators.reductions.cumulative import *
from teachgrad.core.operators.reductions.extremes import *
from teachgrad.core.operators.reductions.histograms import *
from teachgrad.core.operators.reductions.norms import *
from teachgrad.core.operators.reductions.searching import *
from teachgrad.core.operators.reductions.softmax import *
from teachgrad.core.operators.reductions.sorting import *
from teachgrad.core.operators.reductions.statistics import *
from teachgrad.core.operators.reductions.summing import *
from teachgrad.core.operators.special.draws import *
from teachgrad.core.operators.special.gamma import *
from teachgrad.core.operators.views.dimensions import *
from teachgrad.core.operators.views.reshaping import *
from teachgrad.core.operators.views.slicing import *
from teachgrad.core.operators.views.splitting import *
from teachgrad.core.operators.views.squeezing import *
from teachgrad.core.operators.views.strided import *
from teachgrad.core.operators.views.transposing import *
from teachgrad.core.operators.views.untied_views import *

# isort: split
from teachgrad.core.operators import out as _out
from teachgrad.core.overrides import make_public as _make_public

_out.add_out_arguments(globals())
_make_public(
    globals(), "teachgrad", but=("as_tensor", "asarray", "from_dlpack", "tensor", "typename")
)
