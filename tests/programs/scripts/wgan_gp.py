"""A Wasserstein GAN, whose gradient penalty takes a second derivative through the critic."""

import torch
from torch import autograd, nn
from torch.autograd import Variable

torch.manual_seed(0)
generator = nn.Sequential(
    nn.Linear(6, 32),
    nn.ReLU(),
    nn.Unflatten(1, (2, 4, 4)),
    nn.Upsample(scale_factor=2),
    nn.Conv2d(2, 1, 3, padding=1),
    nn.Tanh(),
)
critic = nn.Sequential(
    nn.Conv2d(1, 4, 3, stride=2, padding=1, bias=False),
    nn.InstanceNorm2d(4, affine=True),
    nn.LeakyReLU(0.2, inplace=True),
    nn.Conv2d(4, 4, 3, padding=1),
    nn.LayerNorm([4, 4, 4]),
    nn.SiLU(),
    nn.AvgPool2d(2),
    nn.Flatten(),
    nn.Linear(16, 1, bias=False),
)


def gradient_penalty(real, fake):
    alpha = torch.rand(real.size(0), 1, 1, 1).expand_as(real)
    between = Variable(alpha * real + (1 - alpha) * fake, requires_grad=True)
    scores = critic(between)
    gradients = autograd.grad(
        outputs=scores,
        inputs=between,
        grad_outputs=torch.ones(scores.size()),
        create_graph=True,
        retain_graph=True,
        only_inputs=True,
    )[0]
    return ((gradients.view(gradients.size(0), -1).norm(2, dim=1) - 1) ** 2).mean()


critic_optimizer = torch.optim.Adam(critic.parameters(), lr=1e-3, betas=(0.0, 0.9))
generator_optimizer = torch.optim.RMSprop(generator.parameters(), lr=1e-3)
for step in range(3):
    for _ in range(2):
        real, fake = torch.randn(8, 1, 8, 8).clamp(-1, 1), generator(torch.randn(8, 6)).detach()
        penalty = gradient_penalty(real.data, fake.data)
        critic_loss = -torch.mean(critic(real)) + torch.mean(critic(fake)) + 10 * penalty
        critic_optimizer.zero_grad()
        critic_loss.backward()
        critic_optimizer.step()
        print("critic", critic_loss.item(), penalty.item())
    print([parameter.grad.norm().item() for parameter in critic.parameters()])
    generator_optimizer.zero_grad()
    generator_loss = -critic(generator(torch.randn(8, 6))).mean()
    generator_loss.backward()
    generator_optimizer.step()
    print("generator", step, generator_loss.item())
