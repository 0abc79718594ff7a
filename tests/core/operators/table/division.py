"""Remainders and whole quotients where rounding the quotient first would change them."""

from tests.core.operators.cases import each

_TOP = "lit([[1.0], [-1.0], [0.3], [6.0], [0.0], [1e18], [inf], [nan]]).detach()"
_BOTTOM = "lit([0.1, -0.1, 3.0, -3.0, 0.0, inf, -inf]).detach()"

CASES = each(
    "% //",
    f"{_TOP} @@ {_BOTTOM}",
    f"{_TOP}[:5].float() @@ {_BOTTOM}.float()",
    f"{_TOP} @@ 0.1",
    f"{_TOP} @@ 0",
    f"1.0 @@ {_BOTTOM}",
    f"({_TOP}[:5] @@ {_BOTTOM}[:4]).signbit()",
)
