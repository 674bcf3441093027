"""The ways in which people cut windows, each with the right target and with its neighbours."""

from textwrap import dedent

import pytest

from shapecheck.core.judgement import Options
from shapecheck.static.lint import lint
from tests.marked import PRELUDE

SOURCES = {
    "array": "data = series",
    "unknown": "data = unknown()",
    "scaled": """
        from sklearn.preprocessing import MinMaxScaler
        data = MinMaxScaler().fit_transform(unknown().reshape(-1, 1))
    """,
    "columns": "data = pd.read_csv('a.csv').get(['a', 'b']).values[:900].astype(float)",
    "list": "data = [[float(line)] for line in open('a.txt')]",
}


def loop(window="data[i : i + 6]", target="data[i + 6 + OFF]", then=""):
    return f"""
        X, y = [], []
        for i in range(len(data) - 9):
            X.append({window})
            y.append({target})
        X, y = np.array(X), np.array(y)
        {then}
    """


STYLES = {
    "loop": loop(),
    "rows": loop("[row for row in data[i : i + 6]]", "data[i + 6 + OFF][0]"),
    "by index": loop("[data[i + j] for j in range(6)]"),
    "one-row slice": loop(target="data[i + 6 + OFF : i + 7 + OFF]"),
    "shape set": loop(target="data[i + 6 + OFF][0]", then="y.shape = (len(y), 1)"),
    "reshaped": loop(then="X = X.reshape(X.shape[0], X.shape[1], -1)"),
    "split": loop(then="cut = int(0.8 * len(X)); X, y = X[:cut], y[:cut]"),
    "target first": """
        X, y = [], []
        for i in range(6, len(data) - 1):
            y.append(data[i + OFF])
            X.append(data[i - 6 : i])
        X, y = np.array(X), np.array(y)
    """,
    "guarded": """
        X, y = [], []
        for i in range(len(data)):
            end = i + 6
            if end > len(data) - 2:
                break
            X.append(data[i:end])
            y.append(data[end + OFF])
        X, y = np.array(X), np.array(y)
    """,
    "pairs": """
        pairs = [(data[i : i + 6], data[i + 6 + OFF]) for i in range(len(data) - 9)]
        X, y = map(np.array, zip(*pairs))
    """,
    "blocks": """
        blocks = np.array([data[i : i + 8] for i in range(len(data) - 9)])
        X, y = blocks[:, :6], blocks[:, 6 + OFF, [0]]
    """,
}
USES = {
    "keras": "keras.Sequential([layers.GRU(4)]).fit(X, y)",
    "torch": """
        for a, b in DataLoader(TensorDataset(torch.Tensor(X), torch.Tensor(y)), 8, shuffle=True):
            F.cross_entropy(nn.GRU(unknown(), 4, batch_first=True)(a)[1][-1], b)
    """,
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
    program = "\n".join(map(dedent, [SOURCES[source], STYLES[style], USES[use]]))
    found = [rules(tmp_path, program.replace("OFF", offset)) for offset in ("-1", "0", "1")]
    assert found == [["target-leak"], [], ["target-gap"]]
