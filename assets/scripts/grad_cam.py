"""Grad-CAM: where in the image the evidence for the top class lies. It sets no seed."""

import torch
from torch import nn

target = nn.Conv2d(4, 8, 3, padding=1)
features = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), target)
head = nn.Sequential(nn.Tanh(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 5))
store = {}


def save_gradient(module, grad_input, grad_output):
    store["grad"] = grad_output[0].detach()


target.register_full_backward_hook(save_gradient)
activation = features(torch.randn(1, 3, 16, 16))
head(activation).max().backward()

weights = store["grad"].mean(dim=(2, 3), keepdim=True)
cam = (weights * activation.detach()).sum(1).relu()
