import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest

ROOT = Path(__file__).resolve().parents[2]


def test_every_package_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("shapecheck/**/*.py")}
    assert set(listed) == {*folders, "shapecheck_rules"}


@pytest.mark.stacks
def test_the_wheel_holds_the_rules_under_a_name_of_their_own(repository, tmp_path):
    command = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, f"git+{repository.as_uri()}"]
    subprocess.run(command, check=True)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    package = {path.relative_to(repository).as_posix() for path in repository.glob("shapecheck/**/*.*")}
    assert shipped == package | {f"shapecheck_rules/{path.name}" for path in repository.glob("rules/*")}
    assert "shapecheck/py.typed" in shipped
