import re

import pytest

from shapecheck.core.location import Location

EXPECTED = """\
model.py:9:21: error[batch-as-time] this LSTM reads 32 samples as 32 time steps
   9 |         self.lstm = nn.LSTM(n_features, 64)
     |                     ^^^^^^^^^^^^^^^^^^^^^^^ expects (time, batch, feature)
  train.py:31: it receives xb, (batch=32, time=5, feature=6)
  train.py:27: axis 0 is the batch because this DataLoader stacks samples there
  help: pass batch_first=True
"""


@pytest.fixture
def excerpt(rendered, error, write):
    def excerpt(source, line, column, *end):
        place = Location(str(write({"a.py": source.encode()}) / "a.py"), line, column, None, *end)
        return rendered("full", error._replace(location=place, related=(), label="", help="")).splitlines()[1:]

    return excerpt


def test_layout(rendered, error):
    assert rendered("full", error) == EXPECTED
    assert rendered("full", error, error) == EXPECTED + "\n" + EXPECTED


def test_colour_changes_no_text(rendered, error):
    coloured = rendered("full", error, colour=True)
    assert "\x1b[1;31merror[batch-as-time]" in coloured
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == EXPECTED


def test_notebook(rendered, note_in_notebook):
    assert rendered("full", note_in_notebook).splitlines()[:3] == [
        "a b.ipynb:cell 2:2:5: info[long-sequence] 900 steps",
        "   2 | fit(x)",
        "     |     ^",
    ]


def test_picture(rendered, error):
    assert "there\n    row 4  X\n    row 5  y\n  help" in rendered("full", error._replace(picture="row 4  X\nrow 5  y"))


def test_carets_follow_tabs_and_wide_characters(excerpt):
    assert excerpt("\t層 = f(x)", 1, 6, 1, 10) == ["   1 |     層 = f(x)", "     |          ^^^^"]


def test_a_place_without_an_end_marks_its_line(excerpt):
    assert excerpt("    f(x)  ", 1, 1) == ["   1 |     f(x)", "     |     ^^^^"]


def test_a_long_call_is_abridged(excerpt):
    lines = excerpt("a = f(\n" + "    1000,\n" * 20 + ")", 1, 5, 22, 2)
    assert lines[3:] == ["   4 |     1000,", " ... |", "  22 | )", "     | ^^^^^^^^^"]


def test_a_long_line_is_cut_around_the_mark(excerpt):
    code, carets = excerpt("a" * 5000 + " f(x) " + "b" * 5000, 1, 5002, 1, 5006)
    assert len(code) < 220
    assert carets.index("^^^^") == code.index("f(x)")


def test_a_file_that_is_gone(rendered, error, tmp_path):
    (tmp_path / "model.py").unlink()
    assert rendered("full", error).splitlines()[1] == "  expects (time, batch, feature)"
