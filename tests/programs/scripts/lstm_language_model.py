"""A word-level language model, trained by truncated backpropagation through time."""

import math

import torch
import torch.nn as nn
import torch.nn.functional as F

TEXT = "the cat sat on the mat and the dog sat on the log and the cat saw the dog . " * 6


class RNNModel(nn.Module):
    def __init__(self, tokens, size, layers):
        super().__init__()
        self.drop = nn.Dropout(0.2)
        self.encoder = nn.Embedding(tokens, size)
        self.rnn = nn.LSTM(size, size, layers, dropout=0.2)
        self.decoder = nn.Linear(size, tokens)
        nn.init.uniform_(self.encoder.weight, -0.1, 0.1)
        nn.init.zeros_(self.decoder.bias)
        for name, parameter in self.rnn.named_parameters():
            if "weight_hh" in name:
                nn.init.orthogonal_(parameter)

    def forward(self, input, hidden):
        output, hidden = self.rnn(self.drop(self.encoder(input)), hidden)
        decoded = self.decoder(self.drop(output))
        return F.log_softmax(decoded.view(-1, decoded.size(2)), dim=1), hidden

    def init_hidden(self, batch):
        weight, shape = next(self.parameters()), (self.rnn.num_layers, batch, self.rnn.hidden_size)
        return weight.new_zeros(*shape), weight.new_zeros(*shape)


torch.manual_seed(1111)
words = sorted(set(TEXT.split()))
data = torch.LongTensor([words.index(word) for word in TEXT.split()])
batch, bptt = 4, 7
data = data.narrow(0, 0, len(data) // batch * batch).view(batch, -1).t().contiguous()
model, criterion = RNNModel(len(words), 12, 2), nn.NLLLoss()
print(model)
for epoch in range(3):
    hidden = model.init_hidden(batch)
    for start in range(0, data.size(0) - 1, bptt):
        length = min(bptt, len(data) - 1 - start)
        inputs, targets = data[start : start + length], data[start + 1 : start + 1 + length]
        model.zero_grad()
        output, hidden = model(inputs, tuple(each.detach() for each in hidden))
        loss = criterion(output, targets.view(-1))
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 0.25)
        for parameter in model.parameters():
            parameter.data.add_(parameter.grad, alpha=-2.0)
        print(f"epoch {epoch} perplexity {math.exp(loss.item()):8.4f} gradient {norm:.5f}")

model.eval()
hidden, input = model.init_hidden(1), torch.randint(len(words), (1, 1), dtype=torch.long)
with torch.no_grad():
    for _ in range(12):
        output, hidden = model(input, hidden)
        index = torch.multinomial(output.squeeze().div(0.8).exp(), 1)[0]
        input.fill_(index)
        print(words[index], end=" ")
