"""An error says what happened, at which of the user's lines, and what to do."""

import pytest

import teachgrad as torch
from tests.scripts import as_torch


def test_a_second_backward_names_the_operation_whose_tensors_are_gone():
    y = torch.ones(1, requires_grad=True).exp() + 1
    y.backward()
    with pytest.raises(RuntimeError, match=r"(?s)a second time.*ExpBackward0.*y\.backward.*fix:"):
        y.backward()


def test_an_in_place_error_names_the_saver_and_the_write():
    y = torch.ones(1, requires_grad=True).sigmoid()
    y.add_(1)
    with pytest.raises(RuntimeError, match=r"(?s)SigmoidBackward0 saved.*overwritten at.*y\.add_"):
        y.backward()


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("torch.compile", AttributeError),
        ("torch.nn.CTCLoss", AttributeError),
        ("torch.nn.functional.ctc_loss", AttributeError),
        ("torch.optim.Muon", AttributeError),
        ("torch.ones(1).to_sparse()", AttributeError),
        ("torch.device('meta')", NotImplementedError),
        ("import torch.distributed", ImportError),
        ("import torch.utils.tensorboard.writer", ImportError),
        ("from torch import compile", ImportError),
        ("from torch.nn import CTCLoss", ImportError),
    ],
)
def test_a_missing_name_points_to_real_pytorch(code, kind):
    with as_torch(), pytest.raises(kind, match="--engine torch"):
        exec(f"import torch\n{code}", {})


def test_probes_and_imports_work_under_the_alias():
    code = """
import torch.autograd.gradcheck, torch.utils.data.dataloader
from torch.utils import checkpoint
import torch.nn.functional as F
found = callable(torch.autograd.gradcheck), hasattr(torch, "compile"), hasattr(torch.Tensor, "smm")
"""
    with as_torch():
        exec(code, names := {})
    assert names["found"] == (True, False, False)
    assert names["F"] is torch.nn.functional
    assert "smm" not in dir(torch.ones(1))


def test_numpys_own_complaint_is_not_chained_to_the_error():
    with pytest.raises(RuntimeError, match="must match the size") as caught:
        torch.ones(2) + torch.ones(3)
    assert caught.value.__suppress_context__
