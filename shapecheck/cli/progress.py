"""A progress bar for runs that turn out to be long."""

from __future__ import annotations

import sys
from time import monotonic
from typing import TYPE_CHECKING

from shapecheck.report.terminal import is_terminal

if TYPE_CHECKING:
    from rich.progress import Progress

DELAY_SECONDS = 0.5
REDRAW_SECONDS = 0.1


class ProgressBar:
    """Call it with (done, total). It draws on stderr, if that is a terminal, and leaves no trace."""

    def __init__(self, quiet: bool) -> None:
        self._is_wanted = not quiet and is_terminal(sys.stderr)
        self._due = monotonic() + DELAY_SECONDS
        self._bar: Progress | None = None

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.stop()

    def __call__(self, done: int, total: int) -> None:
        if not self._is_wanted or monotonic() < self._due:
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            # No refreshing thread and no redirected streams, because the linter forks.
            self._bar = Progress(
                console=Console(stderr=True),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bar.add_task("Checking", total=total, completed=done)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, refresh=True)
        self._due = monotonic() + REDRAW_SECONDS
