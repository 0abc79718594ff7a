"""`torch.autograd`"""

from teachgrad._compat import lazy
from teachgrad._compat.tuning import is_multithreading_enabled, set_multithreading_enabled
from teachgrad.autograd import forward_ad, function, functional, grad_mode, graph
from teachgrad.autograd.function import Function
from teachgrad.autograd.gradcheck import gradcheck, gradgradcheck
from teachgrad.autograd.variable import Variable
from teachgrad.core.engine.anomaly import detect_anomaly, is_anomaly_enabled, set_detect_anomaly
from teachgrad.core.engine.modes import enable_grad, inference_mode, no_grad, set_grad_enabled
from teachgrad.core.engine.passes import backward, grad
from teachgrad.core.engine.saved import SavedTensor

__all__ = [
    "Function",
    "SavedTensor",
    "Variable",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "forward_ad",
    "function",
    "functional",
    "grad",
    "grad_mode",
    "gradcheck",
    "gradgradcheck",
    "graph",
    "inference_mode",
    "is_anomaly_enabled",
    "is_multithreading_enabled",
    "no_grad",
    "set_detect_anomaly",
    "set_grad_enabled",
    "set_multithreading_enabled",
]


lazy.explain_missing_names(__name__, "graph")
