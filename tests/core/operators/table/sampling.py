"""Each draw is followed by another, which shows that it used up as much of the stream."""

from tests.core.operators.cases import each

SIZES = "(0, 1, 3, 15, 16, 17, 40, 64)"

DRAWS = [
    *each(
        "float16 float32 float64",
        f"[torch.rand(n, dtype=torch.@@) for n in {SIZES}]",
        f"[torch.randn(n, dtype=torch.@@) for n in {SIZES}]",
        "torch.empty(20, dtype=torch.@@).uniform_(-3, 5)",
        "torch.empty(20, dtype=torch.@@).normal_(2, 3)",
        "torch.empty(9, dtype=torch.@@).exponential_(2)",
        "torch.empty(20, dtype=torch.@@).log_normal_(0, 0.5)",
        "torch.empty(9, dtype=torch.@@).cauchy_(1, 2)",
        "torch.empty(9, dtype=torch.@@).geometric_(0.2)",
        "torch.bernoulli(prob(4, 5).detach().to(torch.@@))",
        "torch.multinomial(prob(3, 6).to(torch.@@), 4)",
        "torch.multinomial(prob(3, 6).to(torch.@@), 9, True)",
    ),
    *each(
        "bool uint8 int8 int16 int32 int64 float16 float32 float64",
        "torch.empty(5, dtype=torch.@@).random_().tolist()",
        "torch.empty(9, dtype=torch.@@).bernoulli_(0.3)",
        "torch.randint(2, (5,), dtype=torch.@@)",
    ),
    *each(
        "uniform_() normal_() bernoulli_() random_(5) random_(2,7) random_() exponential_() "
        "log_normal_() cauchy_() geometric_(0.5) bernoulli_(prob(5))",
        "(nc(4, 5) * 1).@@",
        "c(4, 10)[:, ::2].@@",
    ),
    *each("rand_like randn_like", "torch.@@(nc(5, 4))", "torch.@@(ints(3), dtype=torch.float32)"),
    "[torch.rand(()), torch.randn(size=(2, 3)), torch.rand(2, 3, requires_grad=True).detach()]",
    "[torch.randint(high, (4,)).tolist() for high in (7, 2**28 - 1, 2**28, 2**32, 2**62)]",
    "[torch.randint(-5, 5, (3,)), torch.randint(low=1, high=4, size=())]",
    "torch.randint(3, size=[2])",
    "[torch.randint_like(c(3), 5), torch.randint_like(ints(3), -2, high=5)]",
    "[torch.randperm(n) for n in (0, 1, 2, 50)]",
    "torch.randperm(5, dtype=torch.float32)",
    "[torch.bernoulli(prob(2, 3)), torch.bernoulli(c(9), 0.2), prob(4, 3).t().bernoulli()]",
    "[torch.normal(2, 3, (4,)), torch.normal(0, 1, size=(5, 5)), torch.normal(2, 0, (2,))]",
    "~ [torch.normal(f(3), 2), torch.normal(1, pos(3)), torch.normal(f(4, 5), pos(5))]",
    "~ torch.normal(mean=nc(4, 5))",
    "[torch.poisson(lit([0.0, 0.5, 3, 9.9])), torch.poisson(pos(6, 5).detach() * 40)]",
    "[torch.multinomial(prob(5), 1), prob(2, 5).multinomial(1, True), prob(5).multinomial(5)]",
    "torch.multinomial(lit([0.0, 2, 0, 1]), 30, replacement=True)",
    "torch.randn(3, generator=torch.Generator().manual_seed(5))",
    "torch.rand(3, generator=torch.Generator())",
]

CASES = [
    *[f"~ [{draw.removeprefix('~ ')}, torch.rand(2), torch.randn(1)]" for draw in DRAWS],
    *each("rand randn", "! torch.@@(2, dtype=torch.int64)", "! torch.@@(2, generator=1)"),
    "! torch.randint(3, 3, (1,))",
    "! torch.randint(3, 5)",
    "! torch.randint(300, (1,), dtype=torch.uint8)",
    "! torch.randperm(-1)",
    "! c(2).uniform_(1, 0)",
    "! c(2).normal_(0, -1)",
    "! c(2).bernoulli_(2)",
    "! c(2).exponential_(0)",
    "! c(2).geometric_(1)",
    "! f(2).normal_()",
    "! torch.bernoulli(lit([1.5]))",
    "! torch.normal(c(2), -pos(2))",
    "! torch.normal(0.0, 1.0)",
    "! torch.poisson(-pos(2))",
    "! torch.multinomial(prob(3), 4)",
    "! torch.multinomial(prob(2, 2, 2), 1)",
    "! torch.multinomial(lit([0.0, 0.0]), 1)",
    "! torch.multinomial(lit([1.0, nan]), 1)",
    "! torch.multinomial(lit([1, 2]), 1)",
]
