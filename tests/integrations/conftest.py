import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def blocks():
    """The code blocks in one language, of one page of the manual."""

    def blocks(page, language):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        found = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        assert found
        return found

    return blocks


@pytest.fixture(scope="session")
def git():
    def git(folder, *args):
        settings = "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"
        return subprocess.run(
            ["git", "-C", folder, *settings, *args], check=True, capture_output=True, text=True
        ).stdout

    return git


@pytest.fixture(scope="session")
def repository(tmp_path_factory, git):
    """A git repository of what ships, as it is in the working tree."""
    folder = tmp_path_factory.mktemp("repository")
    for name in "shapecheck", "rules":
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", ".pre-commit-hooks.yaml":
        shutil.copy(ROOT / name, folder)
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Everything")
    return folder
