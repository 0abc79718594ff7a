"""The operations: one file per family, one class per node name.

A class is the `grad_fn` that its operation leaves behind, so a name seen in a graph leads to its
formula. The plain function beside it is `torch.NAME`, and through _methods/ also `Tensor.NAME`.
"""
