"""A module's forward hooks

prepend puts add_one ahead of always, but not of the global
spy. When forward raises, only the always_call hook fires.
"""

import torch
import torch.nn.modules.module as every


def spy(module, args, kwargs, output):
    print("global, keywords:", list(kwargs))

def always(module, args, output):
    print("always:", output)

def add_one(module, args, output):
    print("prepended:", output)
    return output + 1

layer = torch.nn.ReLU()
layer.register_forward_hook(always, always_call=True)
layer.register_forward_hook(add_one, prepend=True)
with every.register_module_forward_hook(spy, with_kwargs=True):
    layer(input=torch.tensor([-1.0, 2.0]))
    try:
        layer()
    except TypeError:
        print("forward raised: it needs an input")
