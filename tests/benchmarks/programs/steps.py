"""Times a small LSTM's training step, in one pass for each line of stdin: steps.py FRAMEWORK LENGTHS [decorated]."""

import sys
import time

import numpy as np
import torch
from torch import nn


def torch_step():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(6, 64, batch_first=True)
            self.head = nn.Linear(64, 1)

        def forward(self, x):
            return self.head(self.lstm(x)[0][:, -1])

    model, criterion = Net(), nn.MSELoss()
    optimizer = torch.optim.Adam(model.parameters())

    def step(x, y):
        optimizer.zero_grad()
        criterion(model(x), y).backward()
        optimizer.step()

    return step, torch.from_numpy


def keras_step():
    import keras

    model = keras.Sequential([keras.Input((None, 6)), keras.layers.LSTM(64), keras.layers.Dense(1)])
    model.compile(optimizer="adam", loss="mse")

    def step(x, y):
        model.train_on_batch(x, y)

    return step, np.asarray


def main(framework, lengths, decorated=False):
    torch.set_num_threads(1)
    step, convert = {"torch": torch_step, "keras": keras_step}[framework]()
    if decorated:
        import shapecheck

        step = shapecheck.checked(step)
    generator = np.random.default_rng(0)
    shapes = [(32, 24, 6)] * 25 if lengths == "fixed" else [(32, length, 6) for length in range(12, 37)]
    batches = [
        [convert(generator.normal(size=size).astype("float32")) for size in (shape, (32, 1))] for shape in shapes
    ]

    for _ in sys.stdin:
        start = time.process_time()
        for x, y in batches:
            step(x, y)
        print("RESULT", (time.process_time() - start) / len(batches), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
