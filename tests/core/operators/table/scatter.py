"""Gathering and scattering, by element and by slice."""

from tests.core.operators.cases import each

BY_ELEMENT = [
    *each(
        "gather",
        "f(3,4).@@(1, labels(4,3,5))", "f(3,4).@@(0, labels(3,2,3))", "f().@@(0, lit(0))",
        "nc(3,4).@@(-1, labels(4,2,3).t())", "f(3).@@(0, lit(1))", "f().@@(0, lit([0,0]))",
        "f(3).@@(0, lit([2,2]).int())", "f(2,3).@@(1, labels(1,2,0))", "ints(3).@@(0, lit([1]))",
        "torch.@@(input=f(2,3,2), dim=1, index=labels(3,2,4,2))",
        "! f(3).@@(0, lit([3]))", "! f(3).@@(0, lit([-1]))", "! f(3).@@(0, c(2))",
        "! f(3,4).@@(1, lit([0]))", "! f(3,4).@@(1, labels(4,4,1))", "! f(3).@@(1, lit([0]))",
        "! f(3).@@(0, [0])", "! f(3).@@(0, bools(3))",
    ),
    *each(
        "scatter scatter_ scatter_add scatter_add_",
        "f(2,4).clone().@@(1, lit([[0,2],[3,1]]), f(2,2))", "f().clone().@@(0, lit(0), f())",
        "nc(3,2).clone().@@(0, lit([[2,0]]), src=f(1,2))", "c(3).@@(0, lit([2,0]).int(), f(2))",
        "f(2,4).clone().@@(-1, lit([[0,2]]), c(2,3))", "f(3).clone().@@(0, labels(1,0), f(0))",
        "ints(3).@@(0, lit([1]), ints(1))", "bools(3).@@(0, lit([1,2]), bools(2))",
        "! c(3).@@(0, lit([3]), c(1))", "! c(3).@@(0, lit([-1]), c(1))",
        "! c(3).@@(0, lit([0,1]), c(1))", "! c(3).@@(0, lit([0]), ints(1))",
        "! c(2,2).@@(0, lit([0]), c(1))", "! c(3).@@(0, c(1), c(1))", "! c(3).@@(0, [0], c(1))",
    ),
    *each(
        "scatter scatter_",
        "f(2,4).clone().@@(1, lit([[0],[3]]), 1.0)", "f(3).clone().@@(0, lit([1,1]), value=2)",
        "ints(3).@@(0, lit([1]), 2.7)", "bools(3).@@(0, lit([0,1]), True)",
        "c(3).@@(0, lit([1,1]), 2.0, reduce='add')", "c(3).@@(0, lit([1,1]), c(2), reduce='add')",
        "c(2,3).@@(1, labels(3,2,4), c(2,4), reduce='multiply')",
        "! c(3).@@(0, lit([1]), 2.0, reduce='sum')", "! c(3).@@(0, lit([1]))",
        "! f(3).clone().@@(0, lit([1]), 2.0, reduce='add').sum().backward()",
    ),
    "f(2,3).scatter_add(1, labels(3,2,5), f(2,5))", "! c(3).scatter_add(0, lit([0]), 1.0)",
    "f(2,3).take(lit([[0,5],[-1,2]]))", "nc(2,3).take(lit(4))", "f().take(lit([0,0]))",
    "f(3).take(labels(1,0))", "! f(3).take(lit([3]))", "! f(3).take(lit([0]).int())",
    *each(
        "take_along_dim",
        "f(2,3).@@(labels(3,2,4), 1)", "f(2,3).@@(lit([[1,0]]), dim=-1)", "f(2,3).@@(lit([5,1]))",
        "f(1,3).@@(labels(3,2,2), 1)", "f(3).@@(lit([-1]), 0)", "! f(2,3).@@(lit([0]), 1)",
    ),
]  # fmt: skip

BY_SLICE = [
    *each(
        "index_select",
        "f(3,4).@@(0, lit([2,0,2]))", "nc(3,4).@@(-1, lit([1]))", "f(3,2).@@(0, lit(1))",
        "f().@@(0, lit([0]))", "f(3).@@(0, lit([1,1]).int())", "f(3,2).@@(0, labels(1,0))",
        "torch.@@(f(2,3,2), dim=1, index=lit([1,1]))", "! f(3).@@(0, lit([3]))",
        "! f(3).@@(0, lit([-1]))", "! f(3).@@(0, lit([[0]]))", "! f(3).@@(0, c(1))",
        "! f(3).@@(0, [0])", "! f().@@(0, lit([0,0]))",
    ),
    *each(
        "index_add index_add_ index_copy index_copy_",
        "f(3,2).clone().@@(0, lit([2,0]), f(2,2))", "nc(2,3).clone().@@(-1, lit([1]), f(2,1))",
        "c(3).@@(0, lit(1), f(1))", "f().clone().@@(0, lit([0]), f())",
        "ints(3).@@(0, lit([1]), ints(1))",
        "f(3,2).clone().@@(0, labels(1,0), f(0,2))", "! c(3).@@(0, lit([3]), c(1))",
        "! c(3).@@(0, lit([0]), ints(1))", "! c(3,2).@@(0, lit([0]), c(1,3))",
        "! c(3).@@(0, lit([0]), c(2))", "! c(3).@@(0, lit([[0]]), c(1))",
    ),
    "f(3,2).index_add(0, lit([0,2,0]), f(3,2), alpha=-2)",
    "f(2,3,2).index_add(1, lit([1,1]).int(), f(2,2,2))",
    "f(3).index_fill(0, lit([-1]), 2.0)", "f(3,2).index_select(axis=1, index=lit([1]))",
    *each(
        "index_fill index_fill_",
        "f(3,2).clone().@@(0, lit([2,0]), 1.5)", "nc(2,3).clone().@@(1, lit([2,0,0]), f())",
        "f().clone().@@(0, lit(0), 2)", "ints(3).@@(0, lit([1]), 2.7)", "c(3).@@(0, lit([1]), f())",
        "! c(3).@@(0, lit([3]), 1.0)", "! c(3).@@(0, lit([0]), c(1))", "! c(3).@@(0, c(1), 1.0)",
    ),
]  # fmt: skip

REDUCING = [
    *each(
        "'sum' 'prod' 'mean' 'amax' 'amin'",
        "f(2,3).scatter_reduce(1, labels(2,2,4), f(2,4), @@)",
        "nc(3,2).clone().scatter_reduce_(0, labels(2,4,2), f(4,2), reduce=@@, include_self=False)",
        "~ ties(4).scatter_reduce(0, labels(3,9), ties(9), @@)",
        "~ ties(4).scatter_reduce(0, labels(3,9), ties(9), @@, include_self=False)",
        "ints(3).scatter_reduce(0, labels(2,5), ints(5), @@)",
        "f().scatter_reduce(0, lit(0), f(), @@)",
    ),
    *each(
        "'prod' 'mean' 'amax' 'amin'",
        "f(3,2).index_reduce(0, lit([0,2,0]), f(3,2), @@)",
        "f(2,3).clone().index_reduce_(1, lit([0,0,1]), f(2,3), @@, include_self=False)",
        "~ ties(4).index_reduce(0, labels(3,9), ties(9), @@)",
        "~ ties(4).index_reduce(0, labels(3,9), ties(9), @@, include_self=False)",
    ),
    "c(2).scatter_reduce(0, lit([0,0]), lit([nan,1.0]).detach(), 'amax')",
    "! c(3).scatter_reduce(0, lit([0]), c(1), 'add')",
    "! c(3).index_reduce(0, lit([0]), c(1), 'sum')",
]  # fmt: skip

CASES = BY_ELEMENT + BY_SLICE + REDUCING
