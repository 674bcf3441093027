"""The oracle notices each kind of wrong inference, even where every size is right."""

import pytest

from tests.ops.oracle import Comparison, Contradiction
from tests.ops.running import Program

WINDOWS = "np.array([data[i : i + 4] for i in range(18)])"


@pytest.mark.parametrize(
    ("inferred", "real"),
    [
        ("x[0]", "x[:1]"),
        ("x[:, :3]", "x[:, :4]"),
        ("x.sum(0), x", "x[:2]"),
        ("cube.swapaxes(0, 1)", "cube.swapaxes(0, 2)"),
        ("cube.sum(0)", "cube.sum(1)"),
        ("np.sin(cube)", "np.sin(cube.T)"),
        ("m.reshape(-1)", "m.T.reshape(-1)"),
        ("np.sin(x.reshape(21, 5))", "np.sin(x.swapaxes(0, 1).reshape(21, 5))"),
        ("m.reshape(5, 7)", "m.T"),
        ("x[:, 1:]", "x[:, :-1]"),
        ("x[:, 2]", "x[:, 3]"),
        ("x[:, :4]", "x[:, ::2]"),
        ("np.log(series[1:])", "np.log(series[:-1])"),
        ("np.arange(4) + 1", "np.arange(4)"),
        (f"{WINDOWS}, data[4:-1]", f"{WINDOWS}, data[5:]"),
        ("order = np.random.permutation(23); data[order], data[order]", "np.random.permutation(data), data"),
        ("df['a']", "df['b']"),
        ("df.shift(1)", "df.shift(2)"),
        ("df[['a', 'b']]", "df[['b', 'a']]"),
    ],
)
def test_an_inference_about_other_code_is_contradicted(inferred, real):
    program = Program(inferred, "numpy")
    inference = program.infer()
    assert Comparison(inference.sources, program.run).of(inference.result)
    with pytest.raises(Contradiction):
        Comparison(inference.sources, Program(real, "numpy").run).of(inference.result)
