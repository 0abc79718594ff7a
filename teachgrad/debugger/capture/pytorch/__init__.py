"""Recording real PyTorch, into the same trace as teachgrad's own engine (docs/pytorch.md).

PyTorch reports to nobody, so the probe listens from outside. It wraps each hook where it is
stored, hangs a hook of its own on either side of each node, and follows the user's lines with
`sys.settrace`. Start reading at probe.py. This is the only package that imports torch.
"""
