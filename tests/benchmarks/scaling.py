"""Each kind of work at its usual size and at ten times that. Time and memory may grow no faster than the input."""

import json

from measure import HERE, SHAPECHECK, Row

USUAL = 20
FORMATS = "full", "concise", "json", "github", "gitlab", "sarif", "junit"
CHECK = "check", "--no-cache"


def faulty_files(count):
    """Scripts with one fault each that `--fix` can repair."""
    text = (HERE / "programs" / "forecaster.py").read_text().replace(", batch_first=True", "")
    return {f"model_{number}.py": text.replace("Forecaster", f"Forecaster{number}") for number in range(count)}


def one_long_file(count):
    lines = ["import torch", "from torch import nn", "from torch.utils.data import DataLoader"]
    for number in range(count):
        lines += [
            f"def train_{number}():",
            "    lstm = nn.LSTM(6, 64)",
            "    for x in DataLoader(torch.randn(95, 5, 6), batch_size=32, shuffle=True):",
            "        lstm(x)",
        ]
    return {"models.py": "\n".join(lines)}


def notebook(megabytes):
    picture = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "iVBORw0K" * 12_500}}
    cell = {"cell_type": "code", "execution_count": 1, "metadata": {}, "outputs": []}
    cells = [{**cell, "source": text} for text in faulty_files(1).values()]
    cells += [{**cell, "source": ["%matplotlib inline\n", "plot(loss)"], "outputs": [picture]}] * (10 * megabytes)
    return {"study.ipynb": json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)}


WORK = [
    ("--fix, many files", faulty_files, USUAL, (*CHECK, "--fix")),
    ("--fix, one long file", one_long_file, USUAL, (*CHECK, "--fix")),
    ("trace", faulty_files, USUAL, ("trace",)),
    ("a notebook with large outputs", notebook, 5, CHECK),
    ("--fix in that notebook", notebook, 5, (*CHECK, "--fix")),
    *((f"the {name} format", one_long_file, USUAL, (*CHECK, "--output-format", name)) for name in FORMATS),
]


def scaling(bench):
    for number, (work, make, usual, arguments) in enumerate(WORK):
        small, large = (
            bench.run(SHAPECHECK, *arguments, bench.folder(f"scaling-{number}-{size}", make(size)))
            for size in (usual, 10 * usual)
        )
        yield Row(f"{work}, ten times the input, CPU time", large.cpu, "usual", small.cpu, at_most=10)
        yield Row("its memory", large.megabytes, "usual", small.megabytes, at_most=10, unit="MB")


GROUPS = {"scaling": scaling}
