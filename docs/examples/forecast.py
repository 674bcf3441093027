"""Trains without an error, and learns nothing from the order of its days. `shapecheck check` says why."""

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

WINDOW = 5

days = np.random.default_rng(0).normal(size=(100, 6)).cumsum(axis=0).astype("float32")
X = np.stack([days[i : i + WINDOW] for i in range(len(days) - WINDOW)])
y = days[WINDOW:, 0]


class Forecaster(nn.Module):
    def __init__(self, n_features):
        super().__init__()
        self.lstm = nn.LSTM(n_features, 64)
        self.head = nn.Linear(64, 1)

    def forward(self, xb):
        steps, _ = self.lstm(xb)
        return self.head(steps[:, -1]).squeeze(1)


model = Forecaster(n_features=6)
optimizer = torch.optim.Adam(model.parameters())
for xb, yb in DataLoader(TensorDataset(torch.tensor(X), torch.tensor(y)), batch_size=32, shuffle=True):
    optimizer.zero_grad()
    nn.functional.mse_loss(model(xb), yb).backward()
    optimizer.step()
