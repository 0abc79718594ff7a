"""A residual network with batch norm and in-place ReLU, trained and then fine-tuned."""

import torch
from torch import nn


class BasicBlock(nn.Module):
    def __init__(self, inplanes, planes, stride=1):
        super().__init__()
        self.conv1 = nn.Conv2d(inplanes, planes, 3, stride=stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(planes)
        self.relu = nn.ReLU(inplace=True)
        self.conv2 = nn.Conv2d(planes, planes, kernel_size=3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(planes)
        self.downsample = None
        if stride != 1 or inplanes != planes:
            self.downsample = nn.Sequential(
                nn.Conv2d(inplanes, planes, 1, stride, bias=False), nn.BatchNorm2d(planes)
            )

    def forward(self, x):
        out = self.relu(self.bn1(self.conv1(x)))
        out = self.bn2(self.conv2(out))
        out += x if self.downsample is None else self.downsample(x)
        return self.relu(out)


class ResNet(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 4, 5, stride=2, padding=2, bias=False),
            nn.BatchNorm2d(4),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(kernel_size=3, stride=2, padding=1),
        )
        self.layers = nn.Sequential(BasicBlock(4, 4), BasicBlock(4, 8, stride=2))
        self.avgpool = nn.AdaptiveAvgPool2d((1, 1))
        self.fc = nn.Linear(8, classes)
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
            elif isinstance(module, nn.BatchNorm2d):
                nn.init.constant_(module.weight, 1)
                nn.init.constant_(module.bias, 0)

    def forward(self, x):
        return self.fc(torch.flatten(self.avgpool(self.layers(self.stem(x))), 1))


def fit(model, optimizer, scheduler, labels):
    criterion = nn.CrossEntropyLoss(label_smoothing=0.1)
    for step in range(5):
        outputs = model(images)
        loss = criterion(outputs, labels)
        optimizer.zero_grad(set_to_none=True)
        loss.backward()
        optimizer.step()
        scheduler.step()
        _, predicted = torch.max(outputs.data, 1)
        print(step, loss.item(), (predicted == labels).float().mean().item())


torch.manual_seed(0)
images, labels = torch.randn(12, 3, 16, 16), torch.randint(0, 6, (12,))
model = ResNet(6)
print(model)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9, weight_decay=5e-4)
fit(model, optimizer, torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=5), labels)
for name, parameter in model.named_parameters():
    print(name, parameter.grad.abs().max().item())
print(model.stem[1].running_var, model.stem[1].num_batches_tracked)

model.eval()
with torch.inference_mode():
    print(model(images[:2]).softmax(-1).topk(3, dim=1))

for parameter in model.parameters():
    parameter.requires_grad = False
model.fc = nn.Linear(model.fc.in_features, 2)
optimizer = torch.optim.Adam(filter(lambda p: p.requires_grad, model.parameters()))
fit(model, optimizer, torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, 8), labels % 2)
