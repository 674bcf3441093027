"""Chooses the fixes that survive a second check, and shows or writes them."""

import difflib
import errno
import os
import re
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import pairwise
from types import MappingProxyType
from typing import NamedTuple

from shapecheck.core.findings import Edit, Finding, Severity
from shapecheck.core.location import Location
from shapecheck.sources import SourceError, decode, is_notebook, read_bytes, read_units
from shapecheck.static.lint import Result
from shapecheck.static.rewrite import rewrite

Relint = Callable[[Mapping[str, bytes]], Result]

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Rewritten(NamedTuple):
    path: str
    before: bytes
    after: bytes


class Plan(NamedTuple):
    """`result` is what the linter says once `files` are written."""

    fixed: tuple[Finding, ...]
    files: tuple[Rewritten, ...]
    result: Result


def plan_fixes(
    findings: Iterable[Finding],
    result: Result,
    relint: Relint,
    *,
    unsafe: bool = False,
    overrides: Mapping[str, bytes] = MappingProxyType({}),
) -> Plan:
    """Fix those of `findings`, all from `result`, that go away without a new one appearing. Nothing is written.

    `relint` lints the same paths again with the given contents. Only the files that were checked are edited.
    """
    originals = dict(overrides)
    checked = set(result.files)

    def attempt(chosen: Sequence[Finding]) -> Plan | None:
        edits = _edits_by_path(chosen)
        if any(map(_overlap, edits.values())):
            return None
        try:
            originals.update({path: read_bytes(path) for path in edits if path not in originals})
            files = [Rewritten(path, originals[path], rewrite(path, originals[path], edits[path])) for path in edits]
        except SourceError:
            return None
        after = relint({**overrides, **{file.path: file.after for file in files}})
        return Plan(tuple(chosen), tuple(sorted(files)), after) if _is_better(after, result, chosen, edits) else None

    def is_eligible(finding: Finding) -> bool:
        fix = finding.fix
        return fix is not None and (fix.safe or unsafe) and all(edit.location.path in checked for edit in fix.edits)

    # All at once is the usual case. Otherwise halving finds the fixes to leave out.
    plan = Plan((), (), result)
    pending = [list(filter(is_eligible, findings))]
    while pending:
        batch = pending.pop()
        if batch and (better := attempt([*plan.fixed, *batch])):
            plan = better
        elif len(batch) > 1:
            pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
    return plan


def diff(file: Rewritten, name: str) -> str:
    """A unified diff, in which the file is called `name`. A notebook's is by cell."""
    if is_notebook(file.path):
        cells = zip(read_units(file.path, file.before), read_units(file.path, file.after), strict=True)
        parts = [(f"{name}:cell {old.cell}", old.text + "\n", new.text + "\n") for old, new in cells if old != new]
    else:
        parts = [(name, decode(file.path, file.before)[0], decode(file.path, file.after)[0])]
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for label, old, new in parts
        for line in difflib.unified_diff(_LINE.findall(old), _LINE.findall(new), label, label)
    )


def write(files: Iterable[Rewritten]) -> None:
    """Replace the files, through links, keeping their permissions. Raises `OSError` before changing any, if it can."""
    with ExitStack() as cleanup:
        moves = []
        for path, before, after in files:
            target = os.path.realpath(path)
            with open(target, "r+b") as current:  # a file that is read-only stays as it is
                if current.read() != before:
                    raise OSError(errno.EBUSY, "it changed while it was being checked", path)
            descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(target), prefix=".shapecheck-")
            cleanup.callback(_discard, draft)
            with open(descriptor, "wb") as file:
                file.write(after)
            with suppress(OSError, AttributeError):
                os.chown(draft, os.stat(target).st_uid, os.stat(target).st_gid)
            shutil.copymode(target, draft)
            moves.append((draft, target))
        for draft, target in moves:
            os.replace(draft, target)


def _discard(path: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(path)


def _edits_by_path(findings: Iterable[Finding]) -> dict[str, list[Edit]]:
    """An edit that two fixes share is made once."""
    edits = defaultdict(list)
    for edit in dict.fromkeys(edit for finding in findings if finding.fix for edit in finding.fix.edits):
        edits[edit.location.path].append(edit)
    return dict(edits)


def _overlap(edits: list[Edit]) -> bool:
    places = [edit.location for edit in edits]
    spans = sorted(((at.cell or 0, at.line, at.column), (at.cell or 0, at.end_line, at.end_column)) for at in places)
    return any(end > start for (_, end), (start, _) in pairwise(spans))


def _is_better(after: Result, before: Result, fixed: Sequence[Finding], edits: Mapping[str, list[Edit]]) -> bool:
    """Whether all that is left was there before, and is not among the `fixed`. Advice may be new."""
    reflowing = {
        path: [edit for edit in some if "\n" in edit.text or edit.location.end_line != edit.location.line]
        for path, some in edits.items()
    }

    def moved(place: Location) -> int:
        earlier = (
            (text, at)
            for at, text in reflowing.get(place.path, ())
            if at.cell == place.cell and (at.end_line or 0, at.end_column or 0) <= (place.line, place.column)
        )
        return place.line + sum(text.count("\n") - ((at.end_line or 0) - at.line) for text, at in earlier)

    def tally(findings: Iterable[Finding], line: Callable[[Location], int]) -> Counter[object]:
        faults = (finding for finding in findings if finding.severity is not Severity.INFO)
        return Counter((fault.rule, fault.location.path, fault.location.cell, line(fault.location)) for fault in faults)

    allowed = tally(before.everything, moved) - tally(fixed, moved)
    return tally(after.everything, lambda place: place.line) <= allowed and len(after.failures) <= len(before.failures)
