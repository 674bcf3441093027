"""Whether a program says that it means to skip a row between each window and its target."""

import linecache
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from types import CodeType, ModuleType

from shapecheck.core.facts import Fact, TargetOffset
from shapecheck.runtime.sites import is_installed, user_frames

_AHEAD = r"\w*(?:horizon|ahead|lead|forecast_?steps?)\w*"
_SKIPPED = r"\w*(?:gap|skip|delay|embargo)\w*"
_SETTING = re.compile(
    rf"\b(?:{_AHEAD}['\"]?\s*(?::\s*int\s*)?[=:]\s*2|{_SKIPPED}['\"]?\s*(?::\s*int\s*)?[=:]\s*1)(?![\w.])", re.I
)
_OURS = re.compile(r"\b(?:checked|watch|check_windows|shapecheck)\(")  # that declares a horizon for its own call only
_MAX_NAMES = 500


def account_for_gaps(facts: Iterable[Fact]) -> None:
    """A running program has only numbers, so look for the name that the linter would have seen in the index."""
    for fact in facts:
        if isinstance(fact, TargetOffset) and fact.offset == 2 and fact.horizon is None and not fact.accounted:
            frames = [each for each in user_frames() if not is_installed(each.f_code.co_filename)]
            lines = [line for frame in frames for line in _source_of(frame.f_code) if not _OURS.search(line)]
            lines += (each for frame in frames for each in _settings({**frame.f_globals, **frame.f_locals}, depth=2))
            lines += _settings(vars(sys.modules["__main__"]), depth=2)
            fact.accounted = any(map(_SETTING.search, lines))


def _source_of(code: CodeType) -> list[str]:
    last = max((line or 0 for _, _, line in code.co_lines()), default=0)
    lines = linecache.getlines(code.co_filename)
    return lines if code.co_name == "<module>" else lines[code.co_firstlineno - 1 : last]


def _is_settings(value: object) -> bool:
    if isinstance(value, ModuleType):
        return not is_installed(vars(value).get("__file__") or "") and value.__name__ not in sys.stdlib_module_names
    return not callable(value) or (isinstance(value, type) and value.__module__ == "__main__")


def _settings(scope: Mapping[str, object], depth: int) -> Iterator[str]:
    """The small integers in a scope and in its configuration objects, as "name=value"."""
    for name, value in list(islice(scope.items(), _MAX_NAMES)):
        if type(value) is int:
            yield f"{name}={value}" if 0 < value < 3 else ""
        elif depth and not str(name).startswith("__") and _is_settings(value):
            with suppress(TypeError):
                yield from _settings(value if isinstance(value, dict) else vars(value), depth - 1)
