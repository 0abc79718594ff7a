import torch
from torch import nn

torch.manual_seed(0)
layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.0, batch_first=True)
model = nn.TransformerEncoder(layer, 12)
head = nn.Linear(16, 4)


def clip(module, grad_input, grad_output):
    return (grad_input[0].clamp(-0.001, 0.001),)


def peek(module, args, output):
    print("attention:", output.norm().item())


model.layers[5].linear1.register_full_backward_hook(clip)
# Attention uses this layer's weights, and never calls it.
model.layers[5].self_attn.out_proj.register_forward_hook(peek)

tokens, labels = torch.randn(2, 6, 16), torch.tensor([1, 3])
loss = nn.functional.cross_entropy(head(model(tokens).mean(1)), labels)
print("loss:", loss.item())
loss.backward()
