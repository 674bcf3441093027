import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.stacks


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("pre-commit")


@pytest.fixture
def hook(write, blocks, git, repository, home):
    """Stages files in a project that has the manual's configuration, and runs pre-commit on them."""
    revision = git(repository, "rev-parse", "HEAD").strip()
    config = blocks("integrations.md", "yaml")[0].replace("https://example.com/shapecheck.git", str(repository))

    def hook(files, args=()):
        options = f"        args: {list(args)}\n"
        root = write({".pre-commit-config.yaml": config.replace("rev: main", f"rev: {revision}") + options, **files})
        git(root, "init")
        git(root, "add", ".")
        command = [sys.executable, "-m", "pre_commit", "run"]
        return subprocess.run(command, env=os.environ | {"PRE_COMMIT_HOME": str(home)}, capture_output=True, text=True)

    return hook


@pytest.fixture
def wrong(blocks):
    return blocks("command-line.md", "python")[0]


def test_scripts_and_notebooks_are_checked_without_a_framework(hook, wrong, home):
    cells = [{"cell_type": "markdown", "source": "# Title"}, {"cell_type": "code", "source": wrong}]
    files = {"train.py": wrong, "train.ipynb": json.dumps({"cells": cells}), "old/train.py": wrong, "notes.md": wrong}
    done = hook({**files, "pyproject.toml": '[tool.shapecheck]\nexclude = ["old"]'})
    places = [line.partition(": ")[0] for line in done.stdout.splitlines() if "error[batch-as-time]" in line]
    assert (done.returncode, places) == (1, ["train.ipynb:cell 2:5:8", "train.py:5:8"]), done.stdout
    installed = {path.name for path in home.glob("repo*/py_env*/**/site-packages/*")}
    assert installed & {"keras", "libcst", "torch"} == {"libcst"}


def test_a_fix_stops_the_commit_once(hook, wrong, git, tmp_path):
    assert "files were modified by this hook" in hook({"train.py": wrong}, ["--fix"]).stdout
    assert "batch_first=True" in (tmp_path / "train.py").read_text()
    done = hook({}, ["--fix"])
    assert (done.returncode, done.stdout.strip()[-6:]) == (0, "Passed")
    assert sorted(git(tmp_path, "ls-files").split()) == [".pre-commit-config.yaml", "train.py"]
