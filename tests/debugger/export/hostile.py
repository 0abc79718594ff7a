"""A run whose names, source and output would all do harm if they were read as markup."""

SCRIPT = r"""
import torch

PAYLOAD = "</script><img src=x onerror=\"document.title='hacked'\"><script>alert(1)</script>"

def hook(grad):  # </script><b id="injected">bold</b> $title ${film}
    print(PAYLOAD, "\x1b[2J\0 &amp; \ud800")

hook.__name__ = '</script><i id="injected">\\N a:b &lt;\0\\'
Odd = type('<u id="injected">"\\G', (torch.nn.Tanh,), {})
x = torch.ones(1, requires_grad=True)
x.register_hook(hook)
model = torch.nn.Sequential()
model.add_module("<&>]\\", Odd())
model(x).backward()
raise ValueError("<svg id=injected onload=alert(1)>" + "long " * 10_000)
"""
