import pytest

CHECK = "-m", "shapecheck", "check"
PROGRESS = """
from shapecheck.cli import progress
progress.DELAY_SECONDS = {delay}
with progress.ProgressBar(quiet={quiet}) as bar:
    bar(1, 4)
"""


@pytest.mark.parametrize(
    ("flags", "variables", "is_coloured"),
    [
        ([], {}, True),
        ([], {"NO_COLOR": "1"}, False),
        ([], {"NO_COLOR": ""}, True),
        ([], {"TERM": "dumb"}, False),
        (["--color", "never"], {}, False),
        (["--color", "always"], {"NO_COLOR": "1"}, True),
    ],
)
def test_colour(on_terminal, write, wrong, flags, variables, is_coloured):
    write({"a.py": wrong})
    shown = on_terminal(*CHECK, *flags, **variables)
    assert "error[batch-as-time]" in shown
    assert ("\x1b[1;31m" in shown) is is_coloured


def test_a_file_gets_no_colour(on_terminal, write, wrong):
    root = write({"a.py": wrong})
    on_terminal(*CHECK, "-o", "report.txt")
    assert (root / "report.txt").read_text().startswith("a.py:5:8: error")


@pytest.mark.parametrize("flags", [[], ["--diff"]])
def test_source_cannot_drive_the_terminal(on_terminal, write, wrong, flags):
    write({"a.py": wrong.replace("64)", "64)  # \x1b[2J")})
    shown = on_terminal(*CHECK, *flags)
    assert r"# \x1b[2J" in shown
    assert "\x1b[2J" not in shown


@pytest.mark.parametrize(("delay", "quiet", "is_shown"), [(0, False, True), (0, True, False), (3600, False, False)])
def test_progress_is_for_long_runs(on_terminal, delay, quiet, is_shown):
    shown = on_terminal("-c", PROGRESS.format(delay=delay, quiet=quiet))
    assert "25%" in shown if is_shown else shown == ""


def test_no_progress_in_a_pipe(cli, write, wrong, monkeypatch):
    monkeypatch.setattr("shapecheck.cli.progress.DELAY_SECONDS", 0)
    write({"a.py": wrong})
    assert cli("check").err == ""


def test_a_page_is_typeset(on_terminal):
    shown = on_terminal("-m", "shapecheck", "rule", "unused-ignore")
    assert "Why it matters" in shown
    assert "```" not in shown
