from tests.operators.cases import each

CASES = [
    *each("view reshape", "f(2,3).@@(3,2)", "f(2,3,2).@@((2,-1))", "f(1).@@(())", "! f(4).@@(3)"),
    "nc(2,3).reshape(6)",
    "nc(2,3).reshape(2,1,3)",
    "! nc(2,3).view(6)",
]
