"""The few names of PyTorch's compiled module that subclasses of Tensor are told to use."""

from teachgrad._compat import lazy
from teachgrad.core.overrides import not_overridden, overrides_disabled

DisableTorchFunction = DisableTorchFunctionSubclass = overrides_disabled
_disabled_torch_function_impl = not_overridden

lazy.explain_missing_names(__name__)
