"""Reads from the source what the watcher did not see: where a layer is built, and with which arguments."""

import ast
import linecache
import sys
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from shapecheck.core.layers import LAYOUT_POSITIONS
from shapecheck.runtime.origins import Origin
from shapecheck.runtime.sites import CodeSite, site_of, span, user_frames


def passes_layout(call: ast.Call, name: str) -> bool:
    """Whether a call of the layer or function `name` may pass `batch_first`."""
    return (
        len(call.args) > LAYOUT_POSITIONS.get(name, len(call.args))
        or any(isinstance(argument, ast.Starred) for argument in call.args)
        or any(keyword.arg in ("batch_first", None) for keyword in call.keywords)
    )


def search(class_name: str, names: Iterable[str], paths: Iterable[str], used_at: CodeSite) -> Origin:
    """The origin of something that was built before the watch began, from the source that is likely to build it.

    `names` are what the object is known to be called. Where several calls may have built it, it is placed at
    `used_at`, and one that writes the layout gives all of them the benefit of the doubt.
    """
    names = set(names)
    for path in dict.fromkeys([*paths, *(site_of(frame).path for frame in user_frames()), *_cells()]):
        calls = _constructions(path, "".join(linecache.getlines(path)), class_name)
        named = [each for each in calls if each.target in names] or calls
        near = [each for each in named if path == used_at.path and each.scope == used_at.code.co_qualname.split(".")[0]]
        if candidates := near or named:
            call = candidates[0].call
            place = span(path, call.lineno, call.col_offset, call.end_lineno or 0, call.end_col_offset or 0)
            wrote = any(passes_layout(each.call, class_name) for each in candidates)
            return Origin(place if len(candidates) == 1 else used_at, wrote)
    return Origin(used_at)


def _cells() -> list[str]:
    """A notebook's cells, latest first. IPython keeps them in linecache, with no time of modification."""
    entries = list(linecache.cache.items()) if "IPython" in sys.modules else []
    return [path for path, entry in reversed(entries) if entry[1:2] == (None,) and "ipy" in path]


class _Construction(NamedTuple):
    call: ast.Call
    target: str  # the name or attribute that it is assigned to
    scope: str  # the top-level class or function that it is in


@lru_cache(maxsize=64)
def _constructions(path: str, source: str, class_name: str) -> list[_Construction]:
    try:
        body = ast.parse(source).body if class_name in source else []
    except (SyntaxError, ValueError):
        return []
    found = []
    for statement in body:
        nodes = list(ast.walk(statement))
        targets = {
            part: _last_name(node.targets[0])
            for node in nodes
            if isinstance(node, ast.Assign)
            for part in ast.walk(node.value)
        }
        found += [
            _Construction(node, targets.get(node, ""), getattr(statement, "name", "<module>"))
            for node in nodes
            if isinstance(node, ast.Call) and _last_name(node.func) == class_name
        ]
    return found


def _last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def callee_name(site: CodeSite) -> str:
    """The last part of the name that is called at `site`: "lstm" for `self.lstm(x)`."""
    call = site.call()
    return _last_name(call.func) if call else ""
