"""Correct programs of the kinds that tutorials teach, at sizes that coincide. None may be reported."""

import itertools

import pytest
import torch
from einops import rearrange
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

from shapecheck import watch
from tests.runtime.models import rules, series, strictly

pytestmark = strictly

IDIOMS = []


class Idiom(nn.Module):
    """Takes (batch, time, 4) and gives (batch,)."""

    def __init_subclass__(cls):
        IDIOMS.append(cls)

    def __init__(self, steps):
        super().__init__()
        self.steps = steps
        self.gru = nn.GRU(4, 4, batch_first=True)
        self.head = nn.LazyLinear(1)

    def forward(self, x):
        return self.head(self.summarise(x)).squeeze(-1)


class BothDirections(Idiom):
    def summarise(self, x):
        state = nn.LSTM(4, 4, 2, bidirectional=True)(x.transpose(0, 1))[1][0]
        return state.view(2, 2, len(x), 4)[-1].transpose(0, 1).reshape(len(x), -1)


class Heads(Idiom):
    def summarise(self, x):
        batch, time, width = x.shape
        q = self.gru(x)[0].view(batch, time, 2, width // 2).transpose(1, 2)
        weights = (q @ q.transpose(-2, -1)).masked_fill(torch.ones(time, time).tril() == 0, -1e9).softmax(-1)
        return (weights @ q).transpose(1, 2).contiguous().view(batch, time, width).mean(1)


class HeadsFoldedIntoTheBatch(Idiom):
    def summarise(self, x):
        batch, time, width = x.shape
        q = self.gru(x)[0].transpose(0, 1).contiguous().view(time, batch * 2, width // 2).transpose(0, 1)
        mixed = torch.bmm(torch.bmm(q, q.transpose(1, 2)).softmax(-1), q)
        return mixed.transpose(0, 1).contiguous().view(time, batch, width)[-1]


class Einops(Idiom):
    def summarise(self, x):
        q = rearrange(self.gru(x)[0], "b t (h d) -> (b h) t d", h=2)
        return rearrange(q, "(b h) t d -> b (t h d)", h=2)


class PooledByAttention(Idiom):
    def summarise(self, x):
        steps = self.gru(x)[0]
        return torch.einsum("bt,btf->bf", steps.tanh().sum(-1).softmax(1), steps)


class StackedFrames(Idiom):
    def summarise(self, x):
        batch, time, width = x.shape
        return self.gru(x)[0].reshape(batch, time // 2, width * 2).amax(1)


class PatchesOfEachChannel(Idiom):
    def summarise(self, x):
        x = (x - x.mean(1, keepdim=True)) / (x.std(1, keepdim=True) + 1e-5)
        patches = x.permute(0, 2, 1).unfold(-1, 4, 2)
        tokens = patches.reshape(len(x) * 4, patches.shape[2], 4)
        return nn.TransformerEncoderLayer(4, 2, 4, batch_first=True)(tokens).reshape(len(x), -1)


class VariablesAsTokens(Idiom):
    def summarise(self, x):
        tokens = nn.Linear(self.steps, 4)(x.transpose(1, 2))
        return nn.MultiheadAttention(4, 2, batch_first=True)(tokens, tokens, tokens)[0][:, 0]


class TimeFirstTransformer(Idiom):
    def __init__(self, steps):
        super().__init__(steps)
        self.register_buffer("positions", torch.randn(50, 1, 4))
        self.transformer = nn.Transformer(4, 2, 1, 1, 4)

    def summarise(self, x):
        x = x.permute(1, 0, 2)
        x = x + self.positions[: x.size(0)]
        mask = nn.Transformer.generate_square_subsequent_mask(2)
        return self.transformer(x, x[-2:], tgt_mask=mask)[-1]


class Decoding(Idiom):
    def summarise(self, x):
        _, state = self.gru(x)
        step, outputs = x[:, -1:], torch.zeros(4, len(x), 4)
        for time in range(4):
            step, state = self.gru(step, state)
            outputs[time] = step.squeeze(1)
        return outputs.permute(1, 0, 2).flatten(1)


class Cells(Idiom):
    def summarise(self, x):
        cell, state = nn.LSTMCell(4, 4), None
        for step in x.transpose(0, 1):
            state = cell(step, state)
        return state[0]


class OneSampleAtATime(Idiom):
    def summarise(self, x):
        lstm = nn.LSTM(4, 4)
        return torch.stack([lstm(sample.view(len(sample), 1, -1))[0].view(len(sample), -1)[-1] for sample in x])


class LearnedState(Idiom):
    def summarise(self, x):
        start = nn.Parameter(torch.zeros(1, 1, 4)).expand(-1, len(x), -1).contiguous()
        steps = self.gru(torch.cat([torch.zeros(len(x), 1, 4), x], 1), start)[0]
        return functional.adaptive_avg_pool1d(steps.transpose(1, 2), 1).flatten(1)


class Spectral(Idiom):
    def summarise(self, x):
        spectrum = torch.fft.rfft(x, dim=1)
        strongest = spectrum.abs().mean(0).mean(-1).topk(1).indices
        return self.gru(torch.fft.irfft(spectrum, self.steps, dim=1))[1][0] * strongest.float()


@pytest.mark.filterwarnings("ignore:enable_nested_tensor", "ignore:Lazy")
@pytest.mark.parametrize(("batch", "steps"), [(4, 4), (8, 8), (2, 8), (16, 6)])
@pytest.mark.parametrize("idiom", IDIOMS)
def test_no_false_alarm(idiom, batch, steps):
    rows = torch.tensor(series(60, 4))
    dataset = TensorDataset(rows[:-1].unfold(0, steps, 1).mT.contiguous(), rows[steps:, 0])
    with watch() as report:
        model = idiom(steps)
        for x, y in itertools.islice(DataLoader(dataset, batch, shuffle=True), 3):
            functional.mse_loss(model(x), y).backward()
    assert (rules(report), report.unchecked) == ([], [])
