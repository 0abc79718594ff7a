"""A convolutional GAN: two networks, two optimizers, and `detach` between them."""

import torch
import torch.backends.cudnn as cudnn
import torch.nn as nn
import torch.nn.parallel
import torch.optim as optim

torch.manual_seed(999)
cudnn.benchmark = True
device, nz, width, batch = torch.device("cpu"), 8, 4, 8


def weights_init(module):
    classname = module.__class__.__name__
    if classname.find("Conv") != -1:
        nn.init.normal_(module.weight.data, 0.0, 0.2)
    elif classname.find("BatchNorm") != -1:
        module.weight.data.normal_(1.0, 0.02)
        module.bias.data.fill_(0)


netG = nn.Sequential(
    nn.ConvTranspose2d(nz, width * 2, 4, 1, 0, bias=False),
    nn.BatchNorm2d(width * 2),
    nn.ReLU(True),
    nn.ConvTranspose2d(width * 2, width, 4, 2, 1, bias=False),
    nn.BatchNorm2d(width),
    nn.ReLU(True),
    nn.ConvTranspose2d(width, 1, 4, 2, 1, bias=False),
    nn.Tanh(),
).to(device)
netD = nn.Sequential(
    nn.utils.spectral_norm(nn.Conv2d(1, width, 4, 2, 1, bias=False)),
    nn.LeakyReLU(0.2, inplace=True),
    nn.Conv2d(width, width * 2, 4, 2, 1, bias=False),
    nn.BatchNorm2d(width * 2),
    nn.LeakyReLU(0.2, inplace=True),
    nn.Conv2d(width * 2, 1, 4, 1, 0, bias=False),
    nn.Sigmoid(),
).to(device)
print(netG.apply(weights_init))
print(netD.apply(weights_init))

criterion = nn.BCELoss()
fixed_noise = torch.randn(2, nz, 1, 1, device=device)
optimizerD = optim.Adam(netD.parameters(), lr=2e-3, betas=(0.5, 0.999))
optimizerG = optim.Adam(netG.parameters(), lr=2e-3, betas=(0.5, 0.999))
for step in range(5):
    netD.zero_grad()
    real = torch.rand(batch, 1, 16, 16) * 2 - 1
    label = torch.full((batch,), 1.0, dtype=real.dtype, device=device)
    output = netD(real).view(-1)
    errD_real = criterion(output, label)
    errD_real.backward()
    fake = netG(torch.randn(batch, nz, 1, 1, device=device))
    errD_fake = criterion(netD(fake.detach()).view(-1), label.fill_(0.0))
    errD_fake.backward()
    optimizerD.step()

    netG.zero_grad()
    errG = criterion(netD(fake).view(-1), label.fill_(1.0))
    errG.backward()
    optimizerG.step()
    print(step, (errD_real + errD_fake).item(), errG.item(), output.mean().item())
print([parameter.grad.norm().item() for parameter in netG.parameters()])
with torch.no_grad():
    print(netG(fixed_noise).detach().cpu()[:, 0, 0, :4])
