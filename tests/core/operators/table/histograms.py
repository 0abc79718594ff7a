"""`histogram`"""

CASES = [
    "torch.histogram(c(50), 7)",
    "torch.histogram(c(20, 30).float(), density=True)",
    "c(9, 4).histogram(4, range=(-1, 0.5), weight=c(9, 4))",
    "torch.histogram(ints(30).double(), lit([-3, 0, 1, 4]).double(), density=True)",
    "torch.histogram(c(3) * 0, 2), torch.histogram(c(0), 2)",
    "? [each.detach() for each in torch.histogram(f(9), bins=3)]",
    "! torch.histogram(f(9)).hist.sum().backward()",
    "! torch.histogram(c(3) * nan)",
    "! torch.histogram(ints(3))",
    "! torch.histogram(c(3), 0)",
    "! torch.histogram(c(3), 2, range=(1, 0))",
    "! torch.histogram(c(3), 2, weight=c(2))",
]
