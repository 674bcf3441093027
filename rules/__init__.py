"""The rules. Each is `NAME.py`, which defines `rule`, beside its page `NAME.md`."""

from __future__ import annotations

import os
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shapecheck.core.rule import Rule

_FOLDER = os.path.dirname(__file__)


@cache
def names() -> tuple[str, ...]:
    """Every rule's name, without importing any."""
    stems = (file.removesuffix(".py") for file in os.listdir(_FOLDER) if file.endswith(".py") and file[0] != "_")
    return tuple(sorted(stem.replace("_", "-") for stem in stems))


def load(name: str) -> Rule:
    rule: Rule = import_module(f"{__name__}.{name.replace('-', '_')}").rule
    return rule


def page(name: str) -> str:
    """The rule's page of the manual, in Markdown."""
    with open(os.path.join(_FOLDER, name.replace("-", "_") + ".md"), encoding="utf-8") as file:
        return file.read()
