"""Runs the interpreter on one entry after another. Importing this module loads libcst and the operations."""

import gc

from shapecheck.core.judgement import Options
from shapecheck.static import interpreter
from shapecheck.static.edits import with_fix
from shapecheck.static.guard import deep_stack
from shapecheck.static.index import Entry
from shapecheck.static.project import Project
from shapecheck.static.workspace import Answer, Failure, fingerprint


class Analyst:
    """Takes the number of a project and one of its entries. Entries share parsed trees, and nothing else."""

    def __init__(self, projects: list[Project], options: Options) -> None:
        self._projects = projects
        self._options = options
        self._last: Project | None = None

    def __call__(self, task: tuple[int, Entry]) -> Answer | Failure:
        project, entry = self._projects[task[0]], task[1]
        if self._last is None:
            self._last = project
        else:
            gc.collect(0)  # the last analysis; the collector is otherwise paused
        if self._last is not project:
            self._last.forget_trees()
            self._last = project
        try:
            with deep_stack():
                return self._answer(project, entry)
        except Exception as error:
            return Failure.of(entry.path, error)

    def _answer(self, project: Project, entry: Entry) -> Answer:
        project.begin_analysis()
        judgement = interpreter.analyse(project, entry.path, frozenset(entry.starts), self._options).judgement
        files, lookups = sorted(project.files_used), sorted(project.lookups_used)
        problems = [problem for path in files for problem in project.syntax(path).problems]
        judgement = judgement._replace(findings=(*map(with_fix, judgement.findings), *problems))
        return Answer(fingerprint(project, entry, self._options, files, lookups), files, lookups, judgement)
