"""Chooses the entries: the files where the interpreter starts. It needs no parser."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from shapecheck.sources import SourceError, is_notebook, normalise_newlines, read_units
from shapecheck.static.cache import digest
from shapecheck.static.mentions import Heat, Mentions, imports_in, may_be_seed
from shapecheck.static.project import LIBRARIES, Project

MAX_CALLER_DEPTH = 4  # files between a layer and the furthest caller that is run; re-exports do not count


class Entry(NamedTuple):
    path: str
    starts: tuple[str, ...]


class _Summary(NamedTuple):
    """What one content of a file says. It is cached, so it holds only what JSON does."""

    digest: str
    imports: list[Any]
    may_be_seed: bool
    heats: dict[str, Any]  # by the hot names that were imported


class _Binding(NamedTuple):
    """The importer's `alias` is `name` of the module in `path`, or without a name that module itself."""

    path: str
    name: str
    alias: str


class Index:
    """`known` holds the summaries of an earlier run."""

    def __init__(self, project: Project, files: Iterable[str], known: dict[str, Any]) -> None:
        self.summaries: dict[str, _Summary] = {}
        self.changed = False
        self._project = project
        self._known = known
        self._files = set(files)
        self._bindings: dict[str, list[_Binding]] = {}
        self._importers: dict[str, set[str]] = defaultdict(set)
        self._exports: dict[str, set[str]] = defaultdict(set)
        self._heats: dict[str, Heat] = {}
        self._mentions: dict[str, Mentions] = {}

        pending = sorted(self._files)
        for path in pending:
            if path not in self.summaries:
                self.summaries[path] = self._summarise(path)
                pending += self._link(path)
        self._spread_heat()
        self._mentions.clear()

    def entries_reaching(self, files: Iterable[str]) -> list[Entry]:
        """The entries that are among `files` or whose imports can lead to one."""
        reached = set(files)
        pending = list(reached)
        for path in pending:
            new = self._importers[path] - reached
            reached |= new
            pending += new
        hot = ((path, self._heats.get(path)) for path in sorted(reached & self._files))
        return [Entry(path, tuple(heat.starts)) for path, heat in hot if heat and heat.is_entry]

    def _summarise(self, path: str) -> _Summary:
        known = self._known.get(path)
        if known and known[0] == self._project.digest(path):
            return _Summary(known[0], known[1], known[2], {})
        self.changed = True
        text = self._text(path)
        imports = [item for item in imports_in(text or "") if item.level or item.module.split(".")[0] not in LIBRARIES]
        return _Summary(self._project.digest(path), imports, text is None or may_be_seed(text), {})

    def _text(self, path: str) -> str | None:
        """None where there is no telling what the file holds."""
        data = None
        try:
            data = self._project.read(path)
            units = read_units(path, data) if data and not data.isspace() else []
        except SourceError:
            return None if data is None or is_notebook(path) else normalise_newlines(data.decode(errors="replace"))
        return "\n".join(unit.text for unit in units)

    def _link(self, path: str) -> set[str]:
        """Resolve the file's imports, and return the files they name."""
        project = self._project
        bindings = self._bindings[path] = []
        targets = set()
        last, target = None, None
        for level, module, name, alias in self.summaries[path].imports:
            if (level, module) != last:
                last, target = (level, module), project.resolve(path, module, level)
            if target is None:
                continue
            targets.add(target)
            bindings.append(_Binding(target, name, alias))
            if not name:
                while module := module.rpartition(".")[0]:  # `import a.b` binds `a`
                    targets.add(project.resolve(path, module, 0) or "")
            elif submodule := project.submodule(target, name):
                targets.add(submodule)
                bindings.append(_Binding(submodule, "", alias))
        targets = {target for target in targets if target.endswith(".py")}
        for target in targets:
            self._importers[target].add(path)
        return targets

    def _spread_heat(self) -> None:
        imported: dict[str, set[str]] = defaultdict(set)
        stale = {path for path, summary in self.summaries.items() if summary.may_be_seed}
        for depth in range(MAX_CALLER_DEPTH + 1):
            for path in stale:
                self._heats[path] = self._heat(path, imported[path])
            if depth == MAX_CALLER_DEPTH:
                return
            grown = {path for path in stale if self._export(path, self._heats[path].names)}
            stale = set()
            while grown:
                importers = {importer for path in grown for importer in self._importers[path]}
                grown = set()
                for path in importers:
                    names = self._hot_imports(path)
                    if names != imported[path]:
                        imported[path] = names
                        stale.add(path)
                        if self._export(path, (name.partition(".")[0] for name in names)):
                            grown.add(path)

    def _export(self, path: str, names: Iterable[str]) -> bool:
        exports = self._exports[path]
        count = len(exports)
        exports.update(names)
        return len(exports) > count

    def _hot_imports(self, path: str) -> set[str]:
        names: set[str] = set()
        for target, name, alias in self._bindings[path]:
            if exports := self._exports.get(target):
                if name == "*":
                    names |= exports
                elif not name:
                    names.update(f"{alias}.{export}" for export in ("", *exports))
                elif name in exports:
                    names.add(alias)
        return names

    def _heat(self, path: str, imported: set[str]) -> Heat:
        summary, known = self.summaries[path], self._known.get(path)
        key = digest(" ".join(sorted(imported)).encode())
        if known and known[0] == summary.digest and key in known[3]:
            heat = Heat(*known[3][key])
        else:
            self.changed = True
            if path not in self._mentions and (text := self._text(path)) is not None:
                self._mentions[path] = Mentions(text)
            heat = self._mentions[path].heat(imported) if path in self._mentions else Heat([], [], True)
        summary.heats[key] = heat
        return heat
