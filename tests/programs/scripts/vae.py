"""A variational autoencoder, with the reparameterisation trick."""

import torch
import torch.utils.data
from torch import nn, optim
from torch.nn import functional as F


class VAE(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Flatten(), nn.Linear(64, 24), nn.ReLU(), nn.Linear(24, 6))
        self.decoder = nn.Sequential(
            nn.Linear(3, 24), nn.ELU(), nn.Linear(24, 64), nn.Sigmoid(), nn.Unflatten(1, (1, 8, 8))
        )

    def forward(self, x):
        mu, logvar = self.encoder(x).chunk(2, dim=-1)
        std = torch.exp(0.5 * logvar)
        return self.decoder(mu + torch.randn_like(std) * std), mu, logvar


class Blots(torch.utils.data.Dataset):
    def __init__(self):
        self.images = torch.bernoulli(torch.rand(1, 1, 8, 8).expand(40, -1, -1, -1))

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        return self.images[index], index


torch.manual_seed(3)
loader = torch.utils.data.DataLoader(Blots(), batch_size=16, shuffle=True, drop_last=True)
model = VAE()
optimizer = optim.Adam(model.parameters(), lr=1e-2)
scheduler = optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=0, threshold=0.05)
for epoch in range(5):
    total = 0.0
    for data, _ in loader:
        optimizer.zero_grad()
        reconstruction, mu, logvar = model(data)
        bce = F.binary_cross_entropy(reconstruction, data, reduction="sum")
        kld = -0.5 * torch.sum(1 + logvar - mu.pow(2) - logvar.exp())
        loss = bce + kld
        loss.backward()
        optimizer.step()
        total += loss.item()
    scheduler.step(total)
    print(f"epoch {epoch}: {total:.4f}, KL {kld:.4f}, lr {optimizer.param_groups[0]['lr']:g}")
print([parameter.grad.std().item() for parameter in model.parameters()])
with torch.no_grad():
    print(model.decoder(torch.randn(2, 3)).mean(dim=(1, 2)).numpy().tolist())
