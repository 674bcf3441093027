"""Small models and data that the watcher's tests share."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.set_num_threads(1)  # these tensors are too small to share out

# No warning of ours passes unnoticed, nor any fault of our own.
strictly = pytest.mark.filterwarnings("error::shapecheck.ShapeWarning", "error:shapecheck:RuntimeWarning")


class Right(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(6, 8, batch_first=True)
        self.head = nn.Linear(8, 1)

    def forward(self, x):
        return self.head(self.lstm(x)[0][:, -1]).squeeze(-1)


class Wrong(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(6, 8)
        self.head = nn.Linear(8, 1)

    def forward(self, x):
        return self.head(self.lstm(x)[0][:, -1]).squeeze(-1)


def series(rows=100, columns=6):
    return np.random.default_rng(0).normal(size=(rows, columns)).cumsum(axis=0).astype("float32")


def windows(offset=1, rows=100, data=None):
    """Windows of five rows, and column 0 `offset` rows after each one's last."""
    data = series(rows) if data is None else data
    starts = range(len(data) - 6)
    return np.stack([data[i : i + 5] for i in starts]), np.array([data[i + 4 + offset, 0] for i in starts])


def tensors(offset=1, rows=100):
    return tuple(map(torch.from_numpy, windows(offset, rows)))


def loader(offset=1, rows=100, **options):
    return DataLoader(TensorDataset(*tensors(offset, rows)), **{"batch_size": 32, "shuffle": True, **options})


def train(model, batches, epochs=1):
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(epochs):
        for x, y in batches:
            optimizer.zero_grad()
            nn.functional.mse_loss(model(x), y).backward()
            optimizer.step()
    return model


def rules(report):
    assert not report.failures, report.failures[0]
    return [finding.rule for finding in report.findings]


def line_of(finding):
    with open(finding.location.path, encoding="utf-8") as file:
        return file.read().splitlines()[finding.location.line - 1].strip()
