"""What each layer receives and gives, for `shapecheck trace`."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from shapecheck.core.facts import Fact, LayerBuilt, LayerInput
from shapecheck.core.findings import Finding, Note
from shapecheck.core.judgement import Judgement, Options, combine
from shapecheck.core.location import Location
from shapecheck.core.tensors import Tensor
from shapecheck.static.analyst import analyse_entry
from shapecheck.static.discovery import discover
from shapecheck.static.index import MAX_CALLERS, Index
from shapecheck.static.interpreter.functions import NO_CALLER
from shapecheck.static.lint import collector_paused
from shapecheck.static.project import Project
from shapecheck.static.workspace import Failure


class Row(NamedTuple):
    """One way in which a layer is called. Without an `input`, it was built and no call of it was seen."""

    location: Location  # where the layer is built
    layer: str
    name: str = ""  # what the user calls the input
    input: str | None = None
    output: str | None = None
    lost: Note | None = None  # where and why the input's trail was lost
    called_at: Location | None = None


class Trace(NamedTuple):
    rows: tuple[Row, ...]
    problems: tuple[Finding, ...]  # what could not be read
    failures: tuple[Failure, ...]


def trace(
    paths: Iterable[str],
    *,
    options: Options,
    is_excluded: Callable[[str], bool] = lambda path: False,
    max_callers: int = MAX_CALLERS,
) -> Trace:
    """The layers that the named files build or run, in the order that data meets them."""
    rows: list[Row] = []
    problems: list[Finding] = []
    failures = []
    with collector_paused():
        for scope in discover(map(os.path.abspath, paths), is_excluded):
            project = Project(scope.root)
            for entry in Index(project, scope.files, {}, max_callers).entries_reaching(scope.named):
                try:
                    found = _rows(analyse_entry(project, entry, options).facts)
                    rows += [row for row in found if not scope.named.isdisjoint((entry.path, row.location.path))]
                except Exception as error:
                    failures.append(Failure.of(entry.path, error))
                problems += [problem for problem in project.problems if problem.location.path in scope.named]
    return Trace(_most_telling(rows), combine([Judgement(tuple(problems))]).findings, tuple(failures))


def _rows(facts: Sequence[Fact]) -> Iterator[Row]:
    for fact in facts:
        if isinstance(fact, LayerInput):
            layer, lost = fact.layer, fact.x.lost
            note = lost and Note(lost.site.locate(), lost.message)
            shapes = _spell(fact.x), _spell(fact.output)
            yield Row(layer.site.locate(), layer.name, fact.name or fact.x.name, *shapes, note, fact.site.locate())
    for fact in facts:
        if isinstance(fact, LayerBuilt):
            yield Row(fact.layer.site.locate(), fact.layer.name)


def _spell(tensor: Tensor | None) -> str:
    return "?" if tensor is None else repr(tensor)


def _most_telling(rows: list[Row]) -> tuple[Row, ...]:
    """A model is also run without its callers. What that leaves open is dropped where a caller shows it."""

    def knowledge(row: Row) -> int:
        return 0 if row.input is None else 1 if row.lost and NO_CALLER in row.lost.message else 2

    best: dict[Location, int] = {}
    for row in rows:
        best[row.location] = max(knowledge(row), best.get(row.location, 0))
    distinct = {row._replace(name=""): row for row in rows if knowledge(row) == best[row.location]}
    return tuple(sorted(distinct.values(), key=lambda row: row.input is None))
