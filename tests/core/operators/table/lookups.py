"""`grid_sample`, `affine_grid` and `embedding_bag`."""

from tests.core.operators.cases import each

BAGS = "lit([1, 2, 4, 2, 0, 0, 3]), f(5, 3), lit([0, 3, 3, 6])"

CASES = [
    *[
        f"F.grid_sample(f(2, 3, {sides}), f(2, {grid}) * 2, '{mode}', '{padding}', {aligned})"
        for sides, grid, modes in [
            ("4, 5", "3, 6, 2", "bilinear nearest bicubic"),
            ("2, 1, 4", "2, 3, 2, 3", "bilinear nearest"),
        ]
        for mode in modes.split()
        for padding in ("zeros", "border", "reflection")
        for aligned in (True, False)
    ],
    *each("zeros border", "F.grid_sample(c(1, 1, 3, 3), c(1, 1, 2, 2) * nan, 'nearest', '@@')"),
    "F.grid_sample(f32(1, 2, 4, 4), F.affine_grid(f32(1, 2, 3), (1, 2, 3, 5)))",
    *each(
        "True False",
        "F.affine_grid(f(2, 2, 3), (2, 1, 3, 4), @@)",
        "F.affine_grid(f(1, 3, 4), (1, 2, 2, 1, 3), @@)",
    ),
    "! F.grid_sample(f(1, 1, 2, 2), f(2, 2, 2, 2))",
    "! F.grid_sample(f(1, 1, 2, 2), f(1, 2, 2, 3))",
    "! F.grid_sample(f(1, 1, 2, 2), f32(1, 2, 2, 2))",
    "! F.grid_sample(f(1, 1, 2, 2), f(1, 2, 2, 2), 'cubic')",
    "! F.affine_grid(f(1, 3, 3), (1, 1, 2, 2))",
    "! F.affine_grid(f(1, 2, 3), (2, 1, 2, 2))",
    # These save the share of each row, where PyTorch saves the sizes of the bags.
    *each(
        "sum mean max",
        f"? F.embedding_bag({BAGS}, mode='@@')",
        f"?~ F.embedding_bag({BAGS}, mode='@@', padding_idx=2)",
        "? F.embedding_bag(labels(5, 3, 4), f(5, 2), mode='@@')",
        "? nn.EmbeddingBag(5, 2, mode='@@', include_last_offset=True)(labels(5, 4), lit([0, 4]))",
        "? call(nn.EmbeddingBag(5, 3, mode='@@'), labels(5, 2, 3))",
    ),
    f"? F.embedding_bag({BAGS}, mode='sum', per_sample_weights=f(7))",
    "F.embedding_bag(labels(5, 3, 4), c(5, 2), max_norm=0.5)",
    "repr(nn.EmbeddingBag(5, 3, max_norm=1.0, padding_idx=-1)), nn.EmbeddingBag(4, 2).weight",
    "nn.EmbeddingBag.from_pretrained(c(5, 2), mode='max')(labels(5, 2, 3))",
    f"! F.embedding_bag({BAGS}, per_sample_weights=f(7))",
    f"! F.embedding_bag({BAGS}, mode='min')",
    "! F.embedding_bag(lit([0, 1]), f(5, 2))",
    "! F.embedding_bag(lit([0, 1]), f(5, 2), lit([1]))",
    "! F.embedding_bag(lit([[0, 5]]), f(5, 2))",
]
