"""Recurrent layers and cells, and packed sequences.

They are run in float64. In float32, PyTorch hands a whole LSTM layer to one fused node.
"""

from tests.core.operators.cases import each

PACK = "nn.utils.rnn.pack_padded_sequence"
UNPACK = "nn.utils.rnn.pad_packed_sequence"

CASES = [
    *each(
        "RNN GRU LSTM",
        "call(nn.@@(2, 3), f(3, 2, 2))",
        "call(nn.@@(2, 3, 2, bias=False, bidirectional=True), f(2, 2, 2))",
        "call(nn.@@(2, 3, 2, batch_first=True, dropout=0.5), f(2, 3, 2))",
        "call(nn.@@(2, 3, 2, dropout=0.5).eval(), c(2, 2))",
        "call(nn.@@(2, 3, batch_first=True), f(2, 2))",
        "call(nn.@@(2, 3), f(2, 0, 2))",
        f"call(nn.@@(2, 3, 2), {PACK}(f(3, 3, 2), [3, 2, 1]))",
        f"call(nn.@@(2, 3, bidirectional=True), {PACK}(f(3, 3, 2), [1, 3, 1], True, False))",
        "call(nn.@@Cell(2, 3), f(4, 2))",
        "call(nn.@@Cell(2, 3, False), f(2))",
        "! call(nn.@@(2, 3), f(3, 2, 4))",
        "! call(nn.@@(2, 3), f(3))",
        "! call(nn.@@(2, 3), f(0, 2, 2))",
        "! nn.@@(2, 3)(f(3, 2, 2))",
        "! nn.@@(2, 0)",
        "! nn.@@(2, 3.0)",
        "! nn.@@(2, 3, 0)",
        "! nn.@@(2, 3, dropout=2)",
        "! nn.@@(2, 3, proj_size=3)",
        "! call(nn.@@Cell(2, 3), f(4, 3))",
        "! call(nn.@@Cell(2, 3), f(1, 4, 2))",
    ),
    *each(
        "RNN GRU",
        "call(nn.@@(2, 3, 2), f(2, 4, 2), f(2, 4, 3))",
        "call(nn.@@(2, 3), f(2, 2), f(1, 3))",
        "call(nn.@@Cell(2, 3), f(4, 2), f(4, 3))",
        "! call(nn.@@(2, 3), f(2, 4, 2), f(4, 1, 3))",
        "! call(nn.@@(2, 3), f(2, 4, 2), f(4, 3))",
        "! call(nn.@@Cell(2, 3), f(4, 2), f(2, 3))",
    ),
    "call(nn.RNN(2, 3, 1, 'relu'), f(3, 2, 2))",
    "call(nn.RNNCell(2, 3, nonlinearity='relu'), f(2), f(3))",
    "call(nn.LSTM(2, 3, 2, proj_size=2), f(2, 4, 2), (f(2, 4, 2), f(2, 4, 3)))",
    "call(nn.LSTM(2, 3), f(2, 2), [f(1, 3), f(1, 3)])",
    f"call(nn.LSTM(2, 3), {PACK}(f(2, 2, 2), [1, 2], False, False), (f(1, 2, 3), f(1, 2, 3)))",
    "call(nn.LSTMCell(2, 3), f(4, 2), (f(4, 3), f(4, 3)))",
    "! call(nn.LSTM(2, 3), f(2, 4, 2), (f(1, 4, 3), f(1, 4, 2)))",
    "! nn.RNN(2, 3, nonlinearity='gelu')",
    f"{PACK}(f(4, 3, 2), lit([3, 3, 1]))",
    f"{PACK}(f(3, 4), [2, 4, 2], True, False)",
    f"{UNPACK}({PACK}(f(4, 3, 2), [4, 2, 2]))",
    f"{UNPACK}({PACK}(f(3, 4, 2), [1, 3, 2], True, False), True, -1.0, 5)",
    *each("[1,2] [2,0] [2] [[2,1]]", f"! {PACK}(f(2, 2, 3), @@)"),
    f"! {UNPACK}({PACK}(f(3, 1, 2), [3]), total_length=2)",
    "nn.utils.rnn.pad_sequence([f(2, 3), f(4, 3), f(0, 3)])",
    "nn.utils.rnn.pad_sequence((f(2), f(3)), True, 9.0, 'left')",
    "nn.utils.rnn.pad_sequence([ints(2), ints(3)], batch_first=True, padding_value=-100)",
    "nn.utils.rnn.unpad_sequence(f(2, 3, 2), lit([3, 1]), True)",
    "nn.utils.rnn.unpack_sequence(nn.utils.rnn.pack_sequence([f(1, 2), f(3, 2)], False))",
    "! nn.utils.rnn.pad_sequence([])",
    "! nn.utils.rnn.pad_sequence([f(2, 3), f(2, 2)])",
    "! nn.utils.rnn.pad_sequence([[1], [2]])",
]
