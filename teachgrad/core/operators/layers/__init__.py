"""The fused operations behind the layers and losses of `nn`."""
