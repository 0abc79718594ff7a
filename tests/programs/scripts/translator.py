"""A sequence-to-sequence model from `nn.Transformer`, with padding masks and greedy decoding."""

import math

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

PAD, START, TOKENS, WIDTH = 0, 1, 9, 8


class Translator(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(TOKENS, WIDTH, padding_idx=PAD)
        self.transformer = nn.Transformer(WIDTH, 2, 1, 1, dim_feedforward=16, dropout=0.1)
        self.generator = nn.Linear(WIDTH, TOKENS)
        position = torch.arange(10).unsqueeze(1)
        frequency = torch.exp(torch.arange(0, WIDTH, 2) * (-math.log(10000.0) / WIDTH))
        table = torch.zeros(10, 1, WIDTH)
        table[:, 0, 0::2] = torch.sin(position * frequency)
        table[:, 0, 1::2] = torch.cos(position * frequency)
        self.register_buffer("positions", table, persistent=False)

    def embed(self, tokens):
        return self.embedding(tokens) * math.sqrt(WIDTH) + self.positions[: tokens.size(0)]

    def forward(self, source, target):
        padding = (source == PAD).transpose(0, 1)
        output = self.transformer(
            self.embed(source),
            self.embed(target),
            tgt_mask=nn.Transformer.generate_square_subsequent_mask(len(target)),
            src_key_padding_mask=padding,
            memory_key_padding_mask=padding,
        )
        return self.generator(output)


torch.manual_seed(0)
sentences = [torch.randint(2, TOKENS, (length,)) for length in (3, 5, 4, 2)]
source = pad_sequence(sentences, padding_value=PAD)
target = pad_sequence([torch.cat((torch.tensor([START]), each.flip(0))) for each in sentences])
model, criterion = Translator(), nn.CrossEntropyLoss(ignore_index=PAD)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, nesterov=True)
for step in range(6):
    logits = model(source, target[:-1])
    loss = criterion(logits.permute(1, 2, 0), target[1:].T)
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_value_(model.parameters(), 0.2)
    optimizer.step()
    print(step, loss.item(), model.embedding.weight.grad.norm().item())

model.eval()
decoded = torch.ones(1, 4).fill_(START).type(torch.long)
for _ in range(4):
    decoded = torch.cat([decoded, model(source, decoded)[-1:].argmax(-1)], dim=0)
print(decoded.t())
