"""Which pixels decided the class: Grad-CAM, a saliency map and guided backpropagation, by hooks."""

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
features = nn.Sequential(
    nn.Conv2d(3, 6, 3, padding=1),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Conv2d(6, 8, 3, padding="same"),
    nn.BatchNorm2d(8),
    nn.ReLU(),
)
model = nn.Sequential(features, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 4)).eval()
image = torch.rand(3, 8, 8).unsqueeze(0).requires_grad_()
seen = {}


def save_activations(module, args, output):
    seen["activations"] = output.detach()
    output.register_hook(lambda grad: seen.update(by_tensor_hook=grad))


def save_gradients(module, grad_input, grad_output):
    seen["gradients"] = grad_output[0].detach()


handles = [
    features[-1].register_forward_hook(save_activations),
    features[-1].register_full_backward_hook(save_gradients),
]
logits = model(image)
best = logits.argmax(dim=1).item()
one_hot = torch.zeros_like(logits).scatter_(1, torch.tensor([[best]]), 1.0)
model.zero_grad()
logits.backward(gradient=one_hot, retain_graph=True)
for handle in handles:
    handle.remove()
print(best, logits, torch.equal(seen["gradients"], seen["by_tensor_hook"]))

weights = seen["gradients"].mean(dim=[2, 3], keepdim=True)
cam = (weights * seen["activations"]).sum(1, keepdim=True)
cam = F.interpolate(cam, size=image.shape[2:], mode="bilinear", align_corners=False)
cam = F.relu(cam - cam.median())
cam -= cam.min()
cam /= cam.max() + 1e-8
print(cam.squeeze().cpu().numpy().tolist())

saliency, _ = torch.max(image.grad.data.abs(), dim=1)
print((1000 * saliency[0, 3]).tolist())

for module in model.modules():
    if isinstance(module, nn.ReLU):
        module.register_full_backward_hook(lambda _, grads, __: (torch.clamp(grads[0], min=0.0),))
image.grad.zero_()
model(image)[0, best].backward()
print((1000 * image.grad[0, :, 4, 4]).tolist())
