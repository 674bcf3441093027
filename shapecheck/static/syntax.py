"""libcst trees of a script or notebook, parsed a piece at a time."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import libcst as cst

from shapecheck.core.findings import Finding
from shapecheck.core.location import Location
from shapecheck.sources import SourceError, Unit, read_bytes, read_units
from shapecheck.static import guard, magics, parser
from shapecheck.static.outline import Definition, Excerpt, Outline
from shapecheck.static.pool import succeeds_in_child
from shapecheck.static.positions import Positions
from shapecheck_rules.unchecked_file import unchecked

_TRIAL_SECONDS = 10


class Syntax:
    """One file: its top-level code in `chunks`, one for each cell, and in `problems` what could not be parsed."""

    def __init__(self, path: str, read: Callable[[str], bytes] = read_bytes) -> None:
        self.path = path
        self.chunks: list[Chunk] = []
        self.problems: list[Finding] = []
        try:
            units = read_units(path, read(path))
            guard.check_size([unit.text for unit in units])
        except SourceError as error:
            self.problems.append(unchecked(path, error))
            return
        for unit in units:
            try:
                self.chunks.append(_top_level(Source(path, unit.cell, unit.text.split("\n"), self.problems), unit))
            except SourceError as error:
                self.problems.append(unchecked(path, error, unit.cell))


class Source(NamedTuple):
    """A script or cell as the user wrote it."""

    path: str
    cell: int | None
    lines: list[str]
    problems: list[Finding]  # the file's


class Chunk:
    """One libcst parse. Given an `outline`, it is a skeleton whose functions are stubs."""

    def __init__(self, source: Source, excerpt: Excerpt, outline: Outline | None = None) -> None:
        self.source = source
        guard.check_piece([line for _, line in excerpt])
        self._excerpt = [(number, _with_spaces(line)) for number, line in excerpt]
        self._outline = outline
        self._functions: dict[cst.FunctionDef, tuple[Chunk, cst.FunctionDef]] = {}
        try:
            self.module = parser.parse("".join([f"{line}\n" for _, line in self._excerpt]))
        except (cst.ParserSyntaxError, cst.CSTLogicError) as error:
            row = min(getattr(error, "raw_line", 1), len(excerpt))
            raise SourceError("libcst cannot parse it, though Python can", max(excerpt[row - 1][0], 1)) from error
        self.body: Sequence[cst.BaseStatement] = self.module.body

    def locate(self, node: cst.CSTNode) -> Location:
        start, end = self._positions.span(node)
        return Location(self.source.path, *self._original(*start), self.source.cell, *self._original(*end))

    def definition(self, node: cst.FunctionDef) -> tuple[Chunk, cst.FunctionDef]:
        """The whole of a function, and the chunk that its nodes belong to."""
        if self._outline is None:
            return self, node
        if node not in self._functions:
            self._functions[node] = self._parse_function(self._outline, node)
        return self._functions[node]

    def has_text(self, text: str) -> bool:
        return any(text in line for _, line in self._excerpt)

    def text_of(self, node: cst.FunctionDef | cst.ClassDef) -> str:
        """The text of a function or class, without parsing it."""
        if self._outline is None:
            with guard.deep_stack():
                return self.module.code_for_node(node)
        lines = self._definitions[node].lines
        return "\n".join(self.source.lines[lines.start - 1 : lines.stop - 1])

    @cached_property
    def _positions(self) -> Positions:
        with guard.deep_stack():
            return Positions(self.module)

    @cached_property
    def _definitions(self) -> dict[cst.CSTNode, Definition]:
        assert self._outline is not None
        return dict(zip(_definitions_in(self.body), self._outline.definitions, strict=True))

    def _original(self, row: int, offset: int) -> tuple[int, int]:
        number, parsed = self._excerpt[min(row, len(self._excerpt)) - 1]
        written = self.source.lines[number - 1]
        # Tabs and magics are rewritten only at the start of a line, and stubs only at its end.
        if self._outline and parsed.endswith("():..."):
            return number, max(offset + _margin(written) - _margin(parsed), 0) + 1
        return number, max(offset + len(written) - len(parsed), 0) + 1

    def _parse_function(self, outline: Outline, stub: cst.FunctionDef) -> tuple[Chunk, cst.FunctionDef]:
        excerpt = outline.function(self._definitions[stub])
        first, header = excerpt[0]
        try:
            chunk = Chunk(self.source, [(first, "if 1:"), *excerpt] if _with_spaces(header)[0] == " " else excerpt)
        except SourceError as error:
            error.line = max(error.line, first)
            self.source.problems.append(unchecked(self.source.path, error, self.source.cell, stub.name.value))
            chunk = Chunk(self.source, [(first, f"def {stub.name.value}(*_, **__): return {magics.UNKNOWN_VALUE}")])
        return chunk, cst.ensure_type(next(_definitions_in(chunk.body)), cst.FunctionDef)


class NodeSite(NamedTuple):
    chunk: Chunk
    node: cst.CSTNode

    def locate(self) -> Location:
        return self.chunk.locate(self.node)


def last_name(node: cst.BaseExpression) -> str:
    """`c` of `a.b.c`, or of a call of it."""
    node = node.func if isinstance(node, cst.Call) else node
    node = node.attr if isinstance(node, cst.Attribute) else node
    return node.value if isinstance(node, cst.Name) else ""


def _top_level(source: Source, unit: Unit) -> Chunk:
    try:
        return _skeleton(source, guard.parse(unit.text), list(source.lines))
    except SyntaxError:
        lines = magics.to_python(unit.text)
    if unit.cell is not None:
        lines = magics.dedent_cell(lines)
    try:
        return _skeleton(source, guard.parse("\n".join(lines)), lines)
    except SyntaxError as error:
        # libcst knows newer syntax than this Python does, but may crash on what the guard has not seen.
        guard.check_brackets(unit.text)
        excerpt = list(enumerate(lines, 1))
        if not isinstance(error, IndentationError) and succeeds_in_child(_try, (source, excerpt), _TRIAL_SECONDS):
            return Chunk(source, excerpt)
        raise _explain(error, len(lines)) from error


def _skeleton(source: Source, tree: ast.Module, lines: list[str]) -> Chunk:
    guard.tame(tree, lines)
    outline = Outline(tree, lines)
    return Chunk(source, outline.skeleton, outline)


def _try(source: Source, excerpt: Excerpt) -> None:
    level: Sequence[cst.CSTNode] = Chunk(source, excerpt).body
    for _ in range(guard.MAX_DEPTH):
        level = [child for node in level for child in node.children]
    if level:
        raise SourceError(guard.TOO_DEEP)


def _explain(error: SyntaxError, line_count: int) -> SourceError:
    is_python_2 = error.msg.startswith("Missing parentheses in call to")
    reason = "it is written in Python 2" if is_python_2 else f"it has a syntax error ({error.msg})"
    return SourceError(reason, min(error.lineno or 1, line_count), max(error.offset or 1, 1))


def _definitions_in(nodes: Sequence[cst.CSTNode]) -> Iterator[cst.CSTNode]:
    """Classes and outermost functions, in the order they are written."""
    pending = list(reversed(nodes))
    while pending:
        node = pending.pop()
        if isinstance(node, cst.FunctionDef | cst.ClassDef):
            yield node
        if not isinstance(node, cst.FunctionDef | cst.SimpleStatementLine | cst.SimpleStatementSuite):
            for name in ("finalbody", "orelse", "handlers", "cases", "body"):
                inner = getattr(node, name, None) or ()
                pending += [inner] if isinstance(inner, cst.CSTNode) else reversed(inner)


def _margin(line: str) -> int:
    return len(line) - len(line.lstrip(" \t\f"))


def _with_spaces(line: str) -> str:
    """libcst rejects some mixtures of tabs and spaces that Python accepts."""
    if "\t" not in line and "\f" not in line:
        return line
    margin = _margin(line)
    return line[:margin].rpartition("\f")[2].expandtabs() + line[margin:]
