from tests.core.operators.cases import each

OVERWRITING = "relu relu6 leaky_relu elu selu celu silu mish hardtanh hardsigmoid hardswish rrelu"
OTHERS = "gelu softplus logsigmoid softsign tanhshrink hardshrink softshrink sigmoid tanh"
LAYERS = "ReLU ReLU6 LeakyReLU PReLU ELU SELU CELU GELU SiLU Mish Softplus Sigmoid LogSigmoid Tanh"
LAYERS += " Softsign Tanhshrink Hardtanh Hardsigmoid Hardswish Hardshrink Softshrink GLU Softmax"
LAYERS += " Softmin LogSoftmax Softmax2d RReLU"
CORNERS = "lit([-3.0, -1.0, -0.5, 0.0, 0.5, 1.0, 3.0, 6.0])"

CASES = [
    *each(
        f"{OVERWRITING} {OTHERS}",
        "F.@@(nc(3,4) * 4)", "F.@@(f32())", "F.@@(f(0,2))", "F.@@(big(4).detach())",
        "F.@@(big(4).detach().float())",
        f"~ F.@@({CORNERS})", "F.@@(c(4).half())", "F.@@(lit([nan]).detach())",
    ),
    *each(OVERWRITING, "F.@@(f(6) * 4, inplace=True)", "! F.@@(f(3), inplace=True)"),
    *each("gelu silu elu leaky_relu softplus logsigmoid", "! F.@@(ints(3))"),
    *each("relu relu6 hardtanh", "F.@@(ints(6))"),
    *each("leaky_relu elu celu", "F.@@(f(6), 0.25)", "F.@@(f(6), -2)", "F.@@_(f(6).clone(), 0.5)"),
    *each("leaky_relu_ elu_", "! F.@@(f(3).clone(), -1.0).sum().backward()"),
    *each("f(9)*3 f32(4) big(4)", "F.gelu(@@, approximate='tanh')"),
    *each("threshold threshold_", "F.@@(f(6).clone(), 0.1, 20)"),
    "F.softplus(f(9), beta=2, threshold=1)",
    "F.hardtanh(f(9), -0.3, 0.7)",
    "F.glu(f(4,3), 0)",
    *each("gelu silu softplus logsigmoid elu", "F.@@(big(4))"),
    "F.rrelu(f32(9), 0.1, 0.4, training=True)",
    *each("f(2,3,2),f(3) f(2,3),f(1) f(3),f() f(),f(1)", "F.prelu(@@)"),
    *each("softmax softmin log_softmax", "F.@@(f(2,3), 0)", "F.@@(f(2,3))", "F.@@(f(2,3,2))",
          "F.@@(f32(3), dim=0, dtype=torch.float64)"),
    "F.gumbel_softmax(f(2,5), 0.5)",
    "~ F.gumbel_softmax(f(2,5), hard=True)",
    "! F.gelu(f(3), approximate='fast')",
    "! F.glu(f(3))",
    "! F.celu(f(3), 0)",
    "! F.prelu(f(2,3), f(2))",
    "! F.hardtanh(f(3), 1, -1)",
    "! F.softshrink(f(3), -1)",
    "! nn.Softmax2d()(f(2,3))",
    *each(LAYERS, "call(nn.@@(), f(2,3,4))", "repr(nn.@@())"),
    *each(
        "ReLU(True) ReLU6(True) LeakyReLU(0.2,True) ELU(0.5,True) SiLU(True) Hardswish(True) "
        "Hardtanh(-2,0.5,True) Threshold(0.1,2) Threshold(0.1,2,True) GELU('tanh') Softplus(2,1) "
        "PReLU(3,0.1) Softmax(-1) LogSoftmax(0) Softshrink(0.2) GLU(0)",
        "call(nn.@@, f(2,3).clone())", "repr(nn.@@)",
    ),
    "nn.PReLU(3, 0.1, dtype=torch.float64).weight",
]  # fmt: skip
