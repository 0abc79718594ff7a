"""`torch.version`: what PyTorch was compiled with. teachgrad is not compiled with anything."""

from teachgrad.torch_version import __version__ as __version__

cuda: str | None = None
hip: str | None = None
xpu: str | None = None
debug = False
