"""Cuts a file into a skeleton and its functions, so that libcst, which is slow, parses only what is run."""

import ast
from typing import NamedTuple

from shapecheck.static.guard import blocks_of

Excerpt = list[tuple[int, str]]  # lines to parse, each with its number in the file


class Definition(NamedTuple):
    """The lines of a class or function, decorators included."""

    lines: range
    docstring: range


class Outline:
    """`skeleton` has a stub for each outermost function. `definitions` lists them and the classes, in order."""

    def __init__(self, tree: ast.Module, lines: list[str]) -> None:
        self.skeleton: Excerpt = []
        self.definitions: list[Definition] = []
        self._lines = lines
        self._next = 1  # the first line that is neither kept nor left out yet
        self._block(tree.body)

    def function(self, definition: Definition) -> Excerpt:
        """One function without its docstring and, where that is sure to be safe, its comment lines."""
        excerpt = [
            (number, self._lines[number - 1]) for number in definition.lines if number not in definition.docstring
        ]
        if any('"""' in line or "'''" in line or line.endswith("\\") for _, line in excerpt):
            return excerpt
        return [(number, line) for number, line in excerpt if _is_code(line)]

    def _block(self, block: list[ast.stmt]) -> None:
        for statement in block:
            last = statement.end_lineno or 0
            if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                first = self._first_line(statement)
                self._keep_code_before(first)
                docstring = self._docstring(statement.body) or range(0)
                self.definitions.append(Definition(range(first, last + 1), docstring))
                if isinstance(statement, ast.ClassDef):
                    self._compound(statement)
                else:
                    self._stub(statement)
            elif hasattr(statement, "body") or isinstance(statement, ast.Match):
                self._compound(statement)
            elif statement is block[0] and (text := self._docstring(block)):
                self._keep_code_before(text.start)
                self._next = text.stop
            else:
                self._keep_code_before(statement.lineno)
                self._keep_through(last)

    def _compound(self, statement: ast.stmt) -> None:
        for block in blocks_of(statement):
            self._block(block)

    def _stub(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self._keep_through(function.lineno - 1)
        line = self._lines[function.lineno - 1]
        keyword = "def" if isinstance(function, ast.FunctionDef) else "async def"
        self.skeleton.append((function.lineno, f"{line[: function.col_offset]}{keyword} {function.name}():..."))
        self._next = (function.end_lineno or 0) + 1

    def _first_line(self, statement: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> int:
        if not statement.decorator_list:
            return statement.lineno
        first = statement.decorator_list[0].lineno
        while first > 1 and not self._lines[first - 1].lstrip().startswith("@"):
            first -= 1
        return first

    def _docstring(self, block: list[ast.stmt]) -> range | None:
        """The lines of a leading string that has them to itself, and is not all there is."""
        first = block[0]
        if len(block) > 1 and isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant):
            last = first.end_lineno or 0
            starts_line = not self._lines[first.lineno - 1][: first.col_offset].strip()
            if starts_line and block[1].lineno > last and not self._lines[last - 1].endswith("\\"):
                return range(first.lineno, last + 1)
        return None

    def _keep_code_before(self, stop: int) -> None:
        """Between statements there are headers such as `else:`, and comments."""
        between = [(number, self._lines[number - 1]) for number in range(self._next, stop)]
        has_strings = any(_is_code(line) and ('"""' in line or "'''" in line or "\\" in line) for _, line in between)
        self.skeleton += between if has_strings else [pair for pair in between if _is_code(pair[1])]
        self._next = max(self._next, stop)

    def _keep_through(self, last: int) -> None:
        self.skeleton += [(number, self._lines[number - 1]) for number in range(self._next, last + 1)]
        self._next = max(self._next, last + 1)


def _is_code(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")
