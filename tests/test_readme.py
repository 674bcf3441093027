"""The README's picture is real output. `python tests/test_readme.py` draws it again."""

import io
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

ROOT = Path(__file__).resolve().parents[1]
PICTURE = ROOT / "docs" / "output.svg"
COMMAND = "shapecheck check docs/examples/forecast.py"


def lint_the_example():
    arguments = [sys.executable, "-m", *COMMAND.split(), "--no-cache", "--color", "always"]
    return subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True)


def drawn(output):
    console = Console(record=True, width=112, file=io.StringIO())
    console.print(Text.from_ansi(output.rstrip()))
    return console.export_svg(title=COMMAND, unique_id="output")


def test_the_picture_shows_what_the_command_prints():
    done = lint_the_example()
    assert done.returncode == 1
    assert COMMAND in (ROOT / "README.md").read_text(encoding="utf-8")
    shown = PICTURE.read_text(encoding="utf-8")
    assert shown.partition("</defs>")[2] == drawn(done.stdout).partition("</defs>")[2]


if __name__ == "__main__":
    PICTURE.write_text(drawn(lint_the_example().stdout), encoding="utf-8")
