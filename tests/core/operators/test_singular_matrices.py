"""The determinant is a polynomial, so it has derivatives where there is no inverse."""

import pytest

import teachgrad


@pytest.mark.parametrize(
    "rows", [[[1, 2], [2, 4]], [[0, 0], [0, 0]], [[1, 2, 3], [2, 4, 6], [1, 0, 5]], [[1] * 3] * 3]
)
def test_det_has_two_derivatives_under_create_graph(rows):
    A = teachgrad.tensor(rows, dtype=teachgrad.float64, requires_grad=True)
    (gradient,) = teachgrad.autograd.grad(A.det(), A, create_graph=True)
    steps = teachgrad.eye(A.numel(), dtype=A.dtype).view(-1, *A.shape)  # it is linear in each entry
    assert gradient.flatten().allclose((A + steps).det())
    assert teachgrad.autograd.gradgradcheck(teachgrad.det, A)
