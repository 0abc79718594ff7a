"""The determinant is a polynomial, so it has derivatives where there is no inverse."""

import pytest

import teachgrad


@pytest.mark.parametrize(
    "rows", [[[1, 2], [2, 4]], [[0, 0], [0, 0]], [[1, 2, 3], [2, 4, 6], [1, 0, 5]], [[1] * 3] * 3]
)
def test_det_has_two_derivatives(rows):
    A = teachgrad.tensor(rows, dtype=teachgrad.float64, requires_grad=True)
    assert teachgrad.autograd.gradcheck(teachgrad.det, A)
    assert teachgrad.autograd.gradgradcheck(teachgrad.det, A)
