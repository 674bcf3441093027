"""Programs that would never end, or would fill the memory, if they were run."""

import pytest

from tests.marked import check

PROGRAMS = [
    "width = 9**9**9",
    "width = 1 << 10**12",
    "rows = [0] * 10**12",
    "text = 'a' * 10**12",
    "rows = list(range(10**12))",
    "rows = [series.shift(lag) for lag in range(10**12)]",
    "x = torch.zeros(*[1] * 60).unsqueeze(0)",
    "x = torch.zeros(10**12).chunk(10**11 + 1)",
    "while True:\n    pass",
    "text = 'ab'\n" + "text = text + text\n" * 80,
    "rows = (1, 2)\n" + "rows = rows + rows\n" * 80,
    "rows = [1, 2]\n" + "rows = [*rows, *rows]\n" * 80,
    "rows = [1, 2]\n" + "rows.extend(rows)\n" * 80,
    "rows = [xb]\n" + "rows = [rows, rows]\n" * 80 + "np.array(rows)",
    "width = len(xb) + unknown().size(0)\n" + "width = width * width + 1\n" * 80,
    "rows = []\nrows.append(rows)\nnp.array(rows)\nrows = rows if unknown() else [rows]",
    "def again(x):\n    return again(x) + again(x)\nagain(xb)",
    "class Tree(nn.Module):\n    def __init__(self):\n        self.a, self.b = Tree(), Tree()\nTree()",
    "class Own(Own):\n    pass\nOwn()",
    "stack = nn.Sequential()\nstack.append(stack)\nstack.append(stack)\nstack(xb)",
    "".join(f"def f{n}(x):\n    return f{n + 1}(f{n + 1}(x))\n" for n in range(60)) + "f0(xb)",
    "".join(f"{' ' * n}for _ in (1, 2, 3, 4, 5, 6):\n" for n in range(18)) + " " * 18 + "x = xb * 2",
]


@pytest.mark.parametrize("program", PROGRAMS, ids=range(len(PROGRAMS)))
def test_the_analysis_ends_and_still_finds_the_fault(tmp_path, program):
    check(tmp_path, program + "\nnn.LSTM(3, 4)(xb)  # error: batch-as-time")
