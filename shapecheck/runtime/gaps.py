"""Whether a program says that it means to skip a row between each window and its target."""

import linecache
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice

from shapecheck.core.facts import Fact, TargetOffset
from shapecheck.runtime.sites import user_frames

_AHEAD = r"\w*(?:horizon|ahead|lead|forecast_?steps?|offset)\w*"
_SKIPPED = r"\w*(?:gap|skip|delay|embargo)\w*"
_SETTING = re.compile(
    rf"\b(?:{_AHEAD}['\"]?\s*(?::\s*int\s*)?[=:]\s*2|{_SKIPPED}['\"]?\s*(?::\s*int\s*)?[=:]\s*1)(?![\w.])", re.I
)
_MAX_NAMES = 500


def account_for_gaps(facts: Iterable[Fact]) -> None:
    """A running program has only numbers, so look for the name that the linter would have seen in the index."""
    for fact in facts:
        if isinstance(fact, TargetOffset) and fact.offset == 2 and fact.horizon is None and not fact.accounted:
            frames = list(user_frames())
            paths = {fact.site.locate().path, *(frame.f_code.co_filename for frame in frames)}
            scopes = [vars(sys.modules["__main__"]), *(each for f in frames for each in (f.f_locals, f.f_globals))]
            lines = [line for path in paths for line in linecache.getlines(path)]
            lines += (setting for scope in scopes for setting in _settings(scope, depth=2))
            fact.accounted = any(map(_SETTING.search, lines))


def _settings(scope: Mapping[str, object], depth: int) -> Iterator[str]:
    """The small integers in a scope and in its configuration objects, as "name=value"."""
    for name, value in list(islice(scope.items(), _MAX_NAMES)):
        if type(value) is int:
            yield f"{name}={value}" if 0 < value < 3 else ""
        elif depth and not callable(value) and type(value) is not type(sys) and not str(name).startswith("__"):
            with suppress(TypeError):
                yield from _settings(value if isinstance(value, dict) else vars(value), depth - 1)
