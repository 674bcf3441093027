"""The text that libcst is given for a piece of a file, and the way back from places in it."""

import re
from collections.abc import Sequence

from shapecheck.static.lexing import margin_of
from shapecheck.static.outline import STUB, Piece

_ONLY_TEXT = re.compile(r'[ \t]*+(?:[rRbBuU]{0,2}"\\*"[ \t\\]*)++#*')


class Excerpt:
    """The piece without docstrings, comment lines and blank lines; or all of it, if its `statements` are not known."""

    def __init__(self, piece: Piece, statements: list[range] | None) -> None:
        self._numbers = piece.numbers
        self._rows, self._lines = _kept(piece, statements) if statements else (range(len(piece.lines)), piece.lines)
        self.text = "\n".join(self._lines) + "\n"
        if "\t" in self.text or "\f" in self.text:
            self._lines = list(map(_with_spaces, self._lines))
            self.text = "\n".join(self._lines) + "\n"

    def line_number(self, line: int) -> int:
        return self._numbers[self._rows[min(line, len(self._rows)) - 1]]

    def place(self, line: int, offset: int, file: list[str]) -> tuple[int, int]:
        """The line and column in `file`. Tabs and magics are rewritten only at a line's start, and stubs at its end."""
        number = self.line_number(line)
        parsed, written = self._lines[min(line, len(self._lines)) - 1], file[number - 1]
        if f"():{STUB}" in parsed:
            offset = len(written) if offset == len(parsed) else offset + margin_of(written) - margin_of(parsed)
            return number, max(offset, 0) + 1
        return number, max(offset + len(written) - len(parsed), 0) + 1


def is_docstring(code: list[str], rows: range) -> bool:
    return '"' in code[rows.start] and _ONLY_TEXT.fullmatch("".join(code[rows.start : rows.stop])) is not None


def _kept(piece: Piece, statements: list[range]) -> tuple[Sequence[int], list[str]]:
    _, lines, code = piece
    kept: dict[int, str] = {}
    for position, rows in enumerate(statements, 1):
        if is_docstring(code, rows):
            margin = margin_of(code[rows.start])
            if position == len(statements) or margin_of(code[statements[position].start]) < margin:
                kept[rows.start] = code[rows.start][:margin] + "pass"
            continue
        for row in rows:
            kept[row] = lines[row]
        if len(rows) > 1 and not code[row].strip(" \t\f#"):  # continued by nothing, which libcst rejects
            kept[row - 1] = lines[row - 1][:-1] + " "
    return list(kept), list(kept.values())


def _with_spaces(line: str) -> str:
    """libcst rejects some mixtures of tabs and spaces that Python accepts."""
    margin = margin_of(line)
    return line[:margin].rpartition("\f")[2].expandtabs() + line[margin:]
