"""`torch.func`: transforms, which take a function and return another. They nest in any order."""

from teachgrad._compat import lazy
from teachgrad.func._batching import vmap
from teachgrad.func._derivatives import grad, grad_and_value, jvp, linearize, vjp
from teachgrad.func._jacobians import hessian, jacfwd, jacrev
from teachgrad.func._modules import (
    functional_call,
    replace_all_batch_norm_modules_,
    stack_module_state,
)

__all__ = [
    "functional_call",
    "grad",
    "grad_and_value",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "linearize",
    "replace_all_batch_norm_modules_",
    "stack_module_state",
    "vjp",
    "vmap",
]

lazy.explain_missing_names(__name__)
