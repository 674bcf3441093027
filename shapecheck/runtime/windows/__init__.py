"""Windows cut from a series: making them, and recovering from their values how they were made.

Users call `make_windows` and `check_windows`. The watcher calls `examine` on whole arrays, feeds mini-batches to an
`Accumulator`, and gives training and validation windows to `compare_split`. Those three return facts, abstain on
data that they cannot read, and look at a bounded number of windows.
"""

from shapecheck.runtime.windows.accumulator import Accumulator
from shapecheck.runtime.windows.checking import WindowReport, check_windows
from shapecheck.runtime.windows.examination import Examination, examine
from shapecheck.runtime.windows.making import make_windows
from shapecheck.runtime.windows.splits import compare_split

__all__ = ["Accumulator", "Examination", "WindowReport", "check_windows", "compare_split", "examine", "make_windows"]
