import pytest

from tests.marked import check

FIT = "keras.Sequential([layers.GRU(1)]).fit"
CUT = "np.array([rows[i : i + 5] for i in range(len(rows) - 5)])"

PROGRAMS = {
    "newest first": f"""
        table = pd.read_csv("a.csv").sort_values("date", ascending=False)  # warning: time-order
        rows = table[["a"]].values
        {FIT}({CUT}, rows[5:])
    """,
    "newest first, and turned round": f"""
        rows = pd.read_csv("a.csv").sort_values("date", ascending=False)[["a"]].values[::-1]
        {FIT}({CUT}, rows[5:])
    """,
    "rows split at random": f"""
        from sklearn.model_selection import train_test_split
        rows, _ = train_test_split(series)  # error: time-order
        {FIT}({CUT}, rows[5:, 0])
    """,
    "lags in rising order": f"""
        column = pd.read_csv("a.csv")["a"]
        table = pd.concat([column.shift(lag) for lag in range(1, 6)], axis=1).assign(y=column).dropna()
        {FIT}(table.iloc[:, :5].values[..., None], table["y"].values)  # warning: time-order
    """,
    "windows of a table that has a lag column": f"""
        table = pd.read_csv("a.csv")[["a"]]
        table["before"] = table["a"].shift(1)
        rows = table.dropna().values
        {FIT}({CUT}, rows[5:, 0])
        {FIT}({CUT}, rows[4:-1, 0])  # error: target-leak
    """,
    "a leak is placed at its index, not at a later split": """
        from sklearn.model_selection import train_test_split
        targets = series[4:-1, 0]  # error: target-leak
        x, _, y, _ = train_test_split(windows, targets, shuffle=False)
        for xs, ys in DataLoader(TensorDataset(torch.tensor(x), torch.tensor(y[:])), 8):
            F.mse_loss(nn.GRU(3, 1, batch_first=True)(xs)[1][0, :, 0], ys)
    """,
    "two stretches of one permutation": """
        order = np.random.permutation(len(windows))  # warning: split-leak
        model, targets = keras.Sequential([layers.GRU(1)]), series[5:, 0]
        model.fit(windows[order[:100]], targets[order[:100]])
        model.evaluate(windows[order[100:]], targets[order[100:]])
    """,
    "mini-batches of one permutation": """
        first, second = nn.GRU(3, 1, batch_first=True), nn.GRU(3, 1, batch_first=True)
        for picks in torch.randperm(100).split(30):
            first(torch.tensor(windows)[picks])
            second(torch.tensor(windows)[picks])
    """,
    "a subset of shuffled indices": """
        order = list(range(len(windows)))
        np.random.shuffle(order)  # warning: split-leak
        nn.GRU(3, 1, batch_first=True)
        torch.utils.data.Subset(loader.dataset, order[100:])
    """,
    "two shuffling loaders": """
        inputs = DataLoader(torch.tensor(windows), 8, shuffle=True)
        targets = DataLoader(torch.tensor(series[5:, 0]), 8, shuffle=True)  # error: target-shuffled
        for x, y in zip(inputs, targets):
            F.mse_loss(nn.GRU(3, 1, batch_first=True)(x)[1][0, :, 0], y)
    """,
    "one target too many": """
        import tensorflow as tf
        predicted = nn.GRU(3, 1, batch_first=True)(torch.tensor(windows))[1][0, :, 0]
        F.mse_loss(predicted, torch.tensor(series[4:, 0]))  # error: target-count
        tf.data.Dataset.from_tensor_slices((windows, series[4:, 0]))  # error: target-count
    """,
}


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_findings(tmp_path, program):
    check(tmp_path, program)


@pytest.mark.parametrize(("index", "is_fixed"), [("i + width - 1", True), ("i", False)])
def test_a_fix_never_writes_the_window_length_as_a_number(tmp_path, index, is_fixed):
    program = f"""
        width = 5
        targets = np.array([series[{index}, 0] for i in range(len(series) - width)])  # error: target-leak
        {FIT}(windows, targets)
    """
    (finding,) = check(tmp_path, program)
    assert (finding.fix is not None) == is_fixed
