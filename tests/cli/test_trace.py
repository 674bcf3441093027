def test_input_and_output(cli, write, right):
    write({"a.py": right})
    status, out, _ = cli("trace", "a.py")
    title, received, given = out.splitlines()
    assert (status, title.startswith("a.py:5:8: LSTM")) == (0, True)
    assert received.startswith("  in    (batch=32, ")
    assert given.startswith("  out   (batch=32, ")
    assert given.endswith("64)")


def test_it_says_where_the_trail_was_lost(cli, write, right):
    write(
        {
            "a.py": right.replace("lstm(batch)", "lstm(augment(batch))").replace(
                "import torch\n", "import torch; from elsewhere import augment\n"
            )
        }
    )
    (lost,) = [line for line in cli("trace").out.splitlines() if line.startswith("  lost  ")]
    assert "a.py:7: " in lost
    assert "augment" in lost


def test_a_layer_that_is_never_called(cli, write):
    write({"a.py": "import torch\nlstm = torch.nn.LSTM(6, 64)\n"})
    assert "no call to it was found" in cli("trace").out


def test_no_layers(cli, write):
    write({"a.py": "a = 1\n"})
    assert cli("trace") == (0, "No sequence layers found\n", "")


def test_a_file_that_cannot_be_read_is_named(cli, write, right):
    write({"a.py": right + "def (:\n"})
    status, out, _ = cli("trace")
    assert status == 1
    assert "warning[unchecked-file]" in out
