"""What the torch adapter finds."""

import warnings

import pytest
import torch
from torch import nn
from torch.nn.utils import rnn
from torch.utils.data import DataLoader, TensorDataset, random_split

from shapecheck import ShapeWarning, watch
from tests.runtime.models import Right, Wrong, line_of, loader, rules, series, strictly, tensors, train

pytestmark = strictly


def watched(program, crash=(), **options):
    with warnings.catch_warnings(action="ignore", category=ShapeWarning), watch(on_error="warn", **options) as report:
        if crash:
            with pytest.raises(crash):
                program()
        else:
            program()
    assert report.unchecked == []
    return report


def noise(**options):
    return DataLoader(TensorDataset(torch.randn(64, 5, 6), torch.randn(64)), batch_size=32, **options)


def test_the_loader_proves_the_batch_axis():
    (finding,) = watched(lambda: Wrong()(next(iter(noise()))[0])).findings
    assert finding.rule == "batch-as-time"
    assert any("DataLoader stacks" in note.message for note in finding.related)


def test_the_loss_does_without_a_loader():
    batches = [(torch.randn(32, 5, 6), torch.randn(32))]
    assert rules(watched(lambda: train(Wrong(), batches))) == ["batch-as-time"]


def test_equal_sizes_do_not_hide_a_transpose():
    def program(order):
        for x in DataLoader(torch.randn(12, 6, 6), batch_size=6):
            nn.LSTM(6, 6)(x.permute(order))

    assert rules(watched(lambda: program((1, 0, 2)))) == []
    assert rules(watched(lambda: program((0, 1, 2)))) == ["batch-as-time"]


def test_a_state_sized_by_the_batch_explains_the_crash():
    def program():
        x = torch.randn(32, 5, 6)
        nn.GRU(6, 8)(x, torch.zeros(1, x.size(0), 8))

    assert rules(watched(program, crash=RuntimeError)) == ["batch-as-time"]


def test_a_later_model_at_the_same_loader_still_has_its_evidence():
    def program():
        batches = noise()
        for model in Right(), Right(), Wrong():
            for x, _ in batches:
                model(x)

    assert rules(watched(program)) == ["batch-as-time"]


@pytest.mark.parametrize(("batch_first", "expected"), [(True, ["batch-as-time"]), (False, [])])
def test_a_collate_function_is_followed_by_its_values(batch_first, expected):
    def collate(samples):
        return rnn.pad_sequence(sorted(samples, key=len), batch_first=batch_first)

    def program():
        samples = [torch.randn(length, 6) for length in (3, 4, 2, 4)]
        nn.LSTM(6, 8)(next(iter(DataLoader(samples, batch_size=4, collate_fn=collate))))

    assert rules(watched(program)) == expected


def test_consecutive_rows_may_be_meant_as_steps():
    def program():
        for rows in DataLoader(torch.tensor(series()), batch_size=20):
            nn.LSTM(6, 8)(rows)

    assert rules(watched(program)) == []


def test_a_subclass_that_calls_forward_itself():
    class Mine(nn.LSTM):
        def forward(self, x):
            return super().forward(x)[0]

    assert rules(watched(lambda: Mine(6, 8)(next(iter(noise()))[0]))) == ["batch-as-time"]


def test_copies_in_a_transformer_stack_point_at_their_original():
    def program():
        block = nn.TransformerEncoderLayer(6, 2, 8)
        nn.TransformerEncoder(block, 2, enable_nested_tensor=False)(next(iter(noise()))[0])

    (finding,) = watched(program).findings
    assert line_of(finding).startswith("block = ")


@pytest.mark.parametrize(("lengths", "expected"), [([2, 5, 3], ["wrong-step"]), ([5, 5, 5], [])])
def test_the_last_step_of_padding(lengths, expected):
    class Packing(Right):
        def forward(self, x):
            packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
            return rnn.pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0][:, -1]

    assert rules(watched(lambda: Packing()(torch.randn(3, 5, 6)))) == expected


def test_a_crash_in_the_last_batch():
    def program():
        gru = nn.GRU(6, 8, batch_first=True)
        for x, _ in loader(rows=200):
            gru(x, torch.zeros(1, 32, 8))

    assert rules(watched(program, crash=RuntimeError)) == ["state-layout"]


@pytest.mark.parametrize(("offset", "expected"), [(0, ["target-leak"]), (1, []), (2, ["target-gap"])])
def test_targets_behind_a_shuffling_loader(offset, expected):
    torch.manual_seed(0)
    batches = loader(offset, rows=30_000)
    report = watched(lambda: train(Right(), (batch for batch, _ in zip(batches, range(70), strict=False))), horizon=1)
    assert rules(report) == expected
    assert "window 5" in report.summary or offset == 0


def test_a_named_setting_accounts_for_a_gap():
    settings = {"steps_ahead": 1 + 1}
    assert rules(watched(lambda: train(Right(), loader(settings["steps_ahead"])))) == []


def test_a_model_that_cuts_its_own_target_off():
    class Cutting(Right):
        def forward(self, x):
            return super().forward(x[:, :-1])

    class Masking(Right):
        def forward(self, x):
            return super().forward(x.masked_fill(torch.arange(5)[:, None] == 4, 0))

    for kind in Cutting, Masking:
        assert rules(watched(lambda kind=kind: train(kind(), loader(offset=0)))) == []


def test_a_random_split_of_windows():
    def program():
        training, validation = random_split(TensorDataset(*tensors(rows=400)), [0.8, 0.2])
        model = train(Right(), DataLoader(training, 32, shuffle=True)).eval()
        for x, _ in DataLoader(validation, 32):
            model(x)

    (finding,) = watched(program).findings
    assert (finding.rule, "random_split" in line_of(finding)) == ("split-leak", True)


def test_a_split_in_time_and_scoring_on_everything():
    def program():
        x, y = tensors(rows=400)
        model = train(Right(), DataLoader(TensorDataset(x[:300], y[:300]), 32, shuffle=True)).eval()
        model(x[300:])
        model(x)

    assert rules(watched(program)) == []


def test_a_loss_module_may_reduce_along_the_batch():
    class Listwise(nn.Module):
        def forward(self, scores, y):
            return -(y.softmax(0) * scores.log_softmax(0)).sum()

    def program():
        for x, y in noise(shuffle=True):
            Listwise()(Right()(x)[:, None], y[:, None])

    assert rules(watched(program)) == []
