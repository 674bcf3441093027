"""The ways in which people cut windows, each with the right target and with its neighbours."""

import pytest

from shapecheck.core.judgement import Options
from shapecheck.static.lint import lint
from tests.marked import PRELUDE

SOURCES = {
    "array": "data = series",
    "unknown": "data = unknown()",
    "scaled": "from sklearn.preprocessing import MinMaxScaler\ndata = MinMaxScaler().fit_transform(unknown().reshape(-1, 1))",
    "column": "data = pd.read_csv('a.csv').get(['a', 'b']).values[:900].astype(float)",
    "list": "data = [[float(line)] for line in open('a.txt')]",
}
LOOP = (
    "X, y = [], []\nfor i in range(len(data) - 9):\n    X.append({})\n    y.append({})\nX, y = np.array(X), np.array(y)"
)
STYLES = {
    "loop": LOOP.format("data[i : i + 6]", "data[i + 6 + OFF]"),
    "rows": LOOP.format("[row for row in data[i : i + 6]]", "data[i + 6 + OFF][0]"),
    "by index": LOOP.format("[data[i + j] for j in range(6)]", "data[i + 6 + OFF]"),
    "one-row slice": LOOP.format("data[i : i + 6]", "data[i + 6 + OFF : i + 7 + OFF]"),
    "target first": "X, y = [], []\nfor i in range(6, len(data) - 1):\n    y.append(data[i + OFF])\n    X.append(data[i - 6 : i])\nX, y = np.array(X), np.array(y)",
    "guarded": "X, y = [], []\nfor i in range(len(data)):\n    end = i + 6\n    if end > len(data) - 2:\n        break\n    X.append(data[i:end])\n    y.append(data[end + OFF])\nX, y = np.array(X), np.array(y)",
    "pairs": "pairs = [(data[i : i + 6], data[i + 6 + OFF]) for i in range(len(data) - 9)]\nX, y = map(np.array, zip(*pairs))",
    "blocks": "blocks = np.array([data[i : i + 8] for i in range(len(data) - 9)])\nX, y = blocks[:, :6], blocks[:, 6 + OFF, [0]]",
    "shape set": LOOP.format("data[i : i + 6]", "data[i + 6 + OFF][0]") + "\ny.shape = (len(y), 1)",
    "reshaped": LOOP.format("data[i : i + 6]", "data[i + 6 + OFF]") + "\nX = X.reshape(X.shape[0], X.shape[1], -1)",
    "split": LOOP.format("data[i : i + 6]", "data[i + 6 + OFF]") + "\ncut = int(0.8 * len(X))\nX, y = X[:cut], y[:cut]",
}
USES = {
    "keras": "keras.Sequential([layers.GRU(4)]).fit(X, y)",
    "torch": "for a, b in DataLoader(TensorDataset(torch.Tensor(X), torch.Tensor(y)), 8, shuffle=True):\n    F.cross_entropy(nn.GRU(unknown(), 4, batch_first=True)(a)[1][-1], b)",
}


def rules(folder, program):
    (folder / "main.py").write_text(PRELUDE + program)
    result = lint([folder], options=Options(), use_cache=False)
    assert not result.failures
    return [finding.rule for finding in result.judgement.findings]


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("source", SOURCES)
def test_a_target_one_row_off_is_found(tmp_path, source, style, use):
    program = "\n".join([SOURCES[source], STYLES[style], USES[use]])
    found = [rules(tmp_path, program.replace("OFF", offset)) for offset in ("-1", "0", "1")]
    assert found == [["target-leak"], [], ["target-gap"]]
