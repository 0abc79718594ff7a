"""Linear maps, embeddings, dropout, and weights that a hook computes."""

from tests.core.operators.cases import each

LINEAR = [
    *each(
        "f(3) f(2,3) nc(2,3) f(2,2,3) nc(2,2,3) f(2,1,2,3) c(2,3) f(0,3) f(2,0,3)",
        "F.linear(@@, f(4,3), f(4))",
        "F.linear(@@, f(4,3))",
    ),
    "F.linear(f(2,3), f(3))",
    "F.linear(f(2,3), f(4,3), f())",
    "F.linear(f(2,2,3), f(4,3), f(2,4))",
    "F.linear(f(2,2,3), f(4,3), f(1))",
    "F.linear(ints(2,3), ints(4,3), ints(4))",
    *each("f(2,2) f(2) f(2,2,2) f32(2,3) ints(2,3) f() [1.,2.,3.]", "! F.linear(@@, f(4,3), f(4))"),
    "call(nn.Linear(3, 2), f(4,3))",
    "call(nn.Linear(3, 2, bias=False), f(3))",
    "F.bilinear(f(4,2), f(4,3), f(5,2,3), f(5))",
    "F.bilinear(f(2), c(3), f(5,2,3))",
    "F.bilinear(f(0,2), f(0,3), f(5,2,3))",
    "call(nn.Bilinear(2, 3, 2), f(2,2,2), f(2,2,3))",
    "! F.bilinear(f(4,2), f(3,3), f(5,2,3))",
    "! F.bilinear(f(4,2), f(4,2), f(5,2,3))",
    "! F.bilinear(f32(4,2), f(4,3), f(5,2,3))",
    "nn.Identity(3, unused=True)(f(2)) * 2",
    "nn.Flatten()(f(2,3,2))",
    "nn.Flatten(0, 1)(nc(2,3,2))",
    "nn.Unflatten(1, (2, -1))(f(2,6))",
    "! nn.Unflatten(1, 6)",
]

EMBEDDING = [
    *each("labels(4) labels(4,6) labels(4,2,3).t() labels(4,0)", "F.embedding(@@, f(4,3))"),
    "F.embedding(labels(4, 5).int(), nc(4,3))",
    "~ F.embedding(lit([0, 3, 1, 3]), f(4,3), padding_idx=-1)",
    "~ F.embedding(lit([0, 3, 3, 3]), f(4,3), scale_grad_by_freq=True)",
    "~ [F.embedding(lit([0, 2, 2]), w := f(4,3), max_norm=1.0), w]",
    "~ [F.embedding(lit([[1], [2]]), w := f(4,3), max_norm=2.0, norm_type=1), w]",
    *each("lit([4]) lit([-1]) c(2) bools(2) [0]", "! F.embedding(@@, f(4,3))"),
    "! F.embedding(lit([0]), f(4))",
    "! F.embedding(lit([0]), f(4,3), padding_idx=4)",
    "call(nn.Embedding(4, 2), labels(4, 2, 3))",
    "nn.Embedding.from_pretrained(c(4,2))(labels(4, 3))",
    *each("labels(4,5) labels(4,2,3) labels(4)", "F.one_hot(@@)", "F.one_hot(@@, 6)"),
    "F.one_hot(labels(4, 0), 3)",
    *each("lit([-1]) lit([3]) c(2) labels(3,2).int() [1]", "! F.one_hot(@@, 3)"),
    "! F.one_hot(labels(4, 0))",
]

DROPOUT = [
    *each(
        "0 0.3 1 torch.tensor(0.5)",
        "F.dropout(f(3,4), @@)",
        "F.dropout(f(3,4) * 1, @@, inplace=True)",
    ),
    *each("f() f(0) nc(3,4) f32(40) f(3).expand(2,3) f(4,4)[::2]", "F.dropout(@@)"),
    "F.dropout(f(3), training=False) * 2",
    "F.dropout1d(f(2,4,3))",
    "F.dropout1d(f(4,3))",
    "F.dropout2d(f(2,4,2,2))",
    "F.dropout2d(f(2,4,2))",
    "F.dropout3d(f(2,4,1,2,2), 0.3)",
    "F.dropout3d(f(4,1,2,2) * 1, inplace=True)",
    *each("Dropout Dropout2d Dropout3d", "nn.@@(0.4)(f(2,3,2,2))", "nn.@@().eval()(f(2,3,2,2))"),
    "nn.Dropout1d()(f(2,3,2))",
    "! F.dropout(f(3), 1.5)",
    "! F.dropout(f(3), inplace=True)",
    "! F.dropout(ints(3))",
    "! F.dropout([1.0])",
    "! nn.Dropout(-0.1)",
]

COMPUTED = [
    *each("0 1", "~ call(nn.utils.weight_norm(nn.Linear(3, 2), dim=@@), f(4,3))"),
    *each("None 1 -2", "? call(nn.utils.weight_norm(nn.Conv1d(2, 3, 2), dim=@@), f(1,2,3))"),
    "~ call(nn.utils.weight_norm(nn.Linear(3, 2), 'bias'), f(4,3))",
    "~ call(nn.utils.spectral_norm(nn.Linear(3, 2).double()), f(4,3))",
    "call(nn.utils.spectral_norm(nn.Linear(3, 2).double()).eval(), f(4,3))",
    "~ call(nn.utils.spectral_norm(nn.ConvTranspose1d(2, 3, 2).double(), 'weight', 3), f(1,2,3))",
]

CASES = LINEAR + EMBEDDING + DROPOUT + COMPUTED
