import json

import pytest

from shapecheck.core.findings import Edit, Finding, Fix, Note, Severity
from shapecheck.core.judgement import Judgement
from shapecheck.core.location import Location
from shapecheck.report import render


@pytest.fixture
def error(write):
    root = write({"model.py": b"\n" * 8 + b"        self.lstm = nn.LSTM(n_features, 64)\n"})
    model, train = str(root / "model.py"), str(root / "train.py")
    return Finding(
        "batch-as-time",
        Severity.ERROR,
        "this LSTM reads 32 samples as 32 time steps",
        "pass batch_first=True",
        Location(model, 9, 21, None, 9, 44),
        (
            Note(Location(train, 31), "it receives xb, (batch=32, time=5, feature=6)"),
            Note(Location(train, 27), "axis 0 is the batch because this DataLoader stacks samples there"),
        ),
        label="expects (time, batch, feature)",
        fix=Fix("pass batch_first=True", (Edit(Location(model, 9, 43, None, 9, 43), ", batch_first=True"),)),
    )


@pytest.fixture
def note_in_notebook(write):
    cells = [{"cell_type": "markdown", "source": "# Title"}, {"cell_type": "code", "source": ["a = 1\n", "fit(x)"]}]
    place = Location(str(write({"a b.ipynb": json.dumps({"cells": cells})}) / "a b.ipynb"), 2, 5, 2, 2, 6)
    return Finding("long-sequence", Severity.INFO, "900 steps", "cut it", place, fix=Fix("cut", (Edit(place, "y"),)))


@pytest.fixture
def awkward(write):
    """A finding whose every text holds what some format or terminal gives a meaning to."""
    text = "\x1b[2J\x07\x9b\u202e\udcff\r\n::error::<b>&]]>%0A{0}[a](1)é"
    place = Location(str(write({"a,b:\x1b\n#.py": "x = '\x1b[2J\x07'"}) / "a,b:\x1b\n#.py"), 1, 1, None, 1, 2)
    return Finding("target-leak", Severity.WARNING, text, text, place, (Note(place, text),), text, text)


@pytest.fixture
def rendered():
    return lambda output_format, *findings, **options: render(output_format, Judgement(findings), **options)
