"""A program computes the same watched as unwatched, whatever it holds."""

import gc
import sys
import warnings
from itertools import islice

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import rnn
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset

from shapecheck import ShapeError, checked, watch
from shapecheck.runtime.evidence import MAX_BATCHES
from shapecheck.runtime.trace import FUEL_OUTSIDE
from tests.runtime.models import Right, Wrong, loader, rules, strictly, tensors, train

pytestmark = strictly


class Everything(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolve = nn.Sequential(nn.Conv1d(6, 8, 3, padding=1), nn.BatchNorm1d(8), nn.Dropout(0.2))
        self.lstm = nn.LSTM(8, 8, 2, batch_first=True, dropout=0.1)
        self.attend = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 2)
        self.head = nn.Linear(8, 1)

    def forward(self, x, padding=None):
        steps = self.lstm(self.convolve(x.transpose(1, 2)).transpose(1, 2))[0]
        return self.head(self.attend(steps, src_key_padding_mask=padding).mean(1)).squeeze(-1)


def training():
    model = train(Everything(), loader(rows=300), epochs=2)
    return [*model.state_dict().values(), torch.get_rng_state()]


@torch.no_grad()
def masked_attention():
    return [Everything().eval()(torch.randn(3, 5, 6), torch.arange(5) >= torch.tensor([[5], [3], [2]]))]


@torch.no_grad()
def attention_reached_in_other_ways():
    class Encoder(nn.TransformerEncoder):
        def forward(self, *args, **kwargs):
            return super().forward(*args, **kwargs)

    class Layer(nn.TransformerEncoderLayer):
        pass

    def build(stack=nn.TransformerEncoder, layer=nn.TransformerEncoderLayer):
        return stack(layer(8, 2, 16, batch_first=True), 2).eval()

    x, padding = torch.randn(3, 5, 8), torch.arange(5) >= torch.tensor([[5], [3], [2]])
    return [run(x, src_key_padding_mask=padding) for run in (build().forward, build(Encoder), build(layer=Layer))]


def frozen_attention_while_targets_are_awaited():
    class Frozen(Everything):
        def forward(self, x):
            with torch.no_grad():
                steps = self.attend.eval()(x.repeat(1, 1, 2)[..., :8], None, torch.arange(5).expand(len(x), 5) > 2)
            return self.head(steps.mean(1)).squeeze(-1) + self.convolve(x.mT).mean((1, 2))

    return list(train(Frozen(), loader(rows=300)).parameters())


def batches_that_are_no_lists():
    class Lazy(torch.utils.data.Dataset):
        def __len__(self):
            return 4

        def __getitems__(self, indices):
            return (torch.full((2,), index) for index in indices)

    return [torch.stack(batch) for batch in DataLoader(Lazy(), 2, collate_fn=list)]


def swapping():
    one, other = next(iter(loader()))[0], torch.ones(2)
    torch.utils.swap_tensors(one, other)
    model = Everything().convolve
    torch.__future__.set_swap_module_params_on_conversion(True)
    try:
        model.load_state_dict(Everything().convolve.state_dict())
    finally:
        torch.__future__.set_swap_module_params_on_conversion(False)
    return [one, other, *model.state_dict().values()]


def profiled():
    sys.setprofile(lambda *_: None)
    try:
        return [
            *training(),
            *masked_attention(),
            *attention_reached_in_other_ways(),
            *frozen_attention_while_targets_are_awaited(),
        ]
    finally:
        sys.setprofile(None)


def odd_batches():
    model = Right()
    return [train(model, [(torch.randn(n, 5, 6), torch.randn(n))])(torch.randn(n, 5, 6)).nan_to_num() for n in (1, 0)]


def packed():
    sequences = rnn.pack_sequence([torch.randn(n, 6) for n in (2, 4, 3)], enforce_sorted=False).float()
    output, (state, _) = nn.LSTM(6, 4)(sequences)
    return [nn.GRU(4, 4)(output)[1], state, *rnn.unpack_sequence(output)]


def sparse_and_nested():
    linear = nn.Linear(6, 2)
    nested = torch.nested.nested_tensor([torch.randn(2, 6), torch.randn(3, 6)])
    jagged = torch.nested.nested_tensor([torch.randn(2, 6), torch.randn(3, 6)], layout=torch.jagged)
    return [linear(torch.randn(4, 6).to_sparse()), *linear(nested).unbind(), linear(jagged).values()]


def on_meta():
    with torch.device("meta"):
        output = Right()(torch.randn(4, 5, 6))
        nn.functional.mse_loss(output, torch.randn(4))
    return [torch.tensor(output.shape), torch.zeros(1)]


def low_precision():
    x, y = tensors()
    with torch.autocast("cpu", torch.bfloat16):
        output = nn.Linear(6, 2)(x)
    return [output, *train(Right().bfloat16(), [(x.bfloat16(), y.bfloat16())]).parameters()]


def read_only():
    array = np.broadcast_to(np.float32(1), (4, 5, 6))
    return [Right()(torch.from_numpy(array))]


def checkpointed():
    model, x = Right(), torch.randn(4, 5, 6, requires_grad=True)
    for is_reentrant in True, False:
        checkpoint(model, x, use_reentrant=is_reentrant).sum().backward()
    return [x.grad]


def vectorised():
    model = nn.Sequential(nn.Linear(6, 4), nn.Tanh(), nn.Linear(4, 1))
    return [torch.vmap(torch.func.grad(lambda x: model(x).sum()))(torch.randn(4, 5, 6))]


def converted():
    model, x = Right(), torch.randn(4, 5, 6)
    twins = torch.jit.script(model), torch.jit.trace(model, x), torch.fx.symbolic_trace(model)
    return [twin(x) for twin in (*twins, torch.export.export(model, (x,)).module())]


def lazy_and_resized():
    x = torch.randn(40, 5, 6)
    with torch.inference_mode():
        inferred = Right()(torch.randn(4, 5, 6))
    return [nn.LazyLinear(2)(x), x.resize_(41, 5, 6)[:40], inferred]


def under_the_users_own_mode():
    class Doubling(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            return result * 2 if function is torch.ones else result

    model, x = Right(), torch.randn(4, 5, 6)
    model(x).sum().backward()
    with Doubling():
        inside = [model(x), torch.ones(1)]
    return [*inside, torch.ones(1)]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning", "ignore:(?!\\[):UserWarning")
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize(
    "program",
    [
        training,
        masked_attention,
        attention_reached_in_other_ways,
        frozen_attention_while_targets_are_awaited,
        batches_that_are_no_lists,
        swapping,
        profiled,
        odd_batches,
        packed,
        sparse_and_nested,
        on_meta,
        low_precision,
        read_only,
        checkpointed,
        vectorised,
        converted,
        lazy_and_resized,
        under_the_users_own_mode,
    ],
)
def test_results_are_identical(program):
    torch.manual_seed(0)
    expected = program()
    torch.manual_seed(0)
    with watch() as report:
        results = program()
    assert rules(report) == []
    assert not any("Error" in remark for remark in report.unchecked)
    assert all(torch.equal(one, other) for one, other in zip(results, expected, strict=True))


def test_torchs_own_warning_keeps_its_place():
    with warnings.catch_warnings(record=True, action="always") as caught, watch(on_error="warn"):
        nn.functional.mse_loss(Right()(torch.randn(4, 5, 6))[:, None], torch.randn(4))
    assert [each.filename for each in caught if "target size" in str(each.message)] == [__file__]


def test_other_warnings_keep_their_places():
    with warnings.catch_warnings(record=True, action="always") as caught, watch():
        torch.tensor(torch.ones(2))
        nn.functional.softmax(torch.ones(2, 2))
        torch.ones(1).std()
    assert [each.filename for each in caught] == [__file__] * 3


def test_a_decorated_class_can_be_built_in_a_step_hook():
    built, kind = [], checked(type("Decorated", (Right,), {}))
    with register_optimizer_step_post_hook(lambda *_: built.append(kind())):
        train(Right(), [tensors()])
    assert len(built) == 1


def test_the_mode_leaves_a_long_preparation():
    with watch():
        x = torch.zeros(2)
        for _ in range(FUEL_OUTSIDE + 1):
            x = x + 1
        assert (torch._C._len_torch_function_stack(), sys.getprofile()) == (0, None)


class Recording(TorchDispatchMode):
    """Sees every kernel, among them the copies and reads that would wait for a GPU."""

    def __init__(self):
        super().__init__()
        self.kernels = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.kernels.append(function)
        return function(*args, **kwargs or {})


@pytest.mark.parametrize("is_decorated", [False, True])
def test_in_steady_state_no_value_is_read(is_decorated):
    dataset = TensorDataset(torch.randn(MAX_BATCHES + 20, 5, 6), torch.randn(MAX_BATCHES + 20))

    def kernels(wrap, is_settled):
        model = Right()
        step = wrap(lambda x, y: train(model, [(x, y)]))

        def steps(batches):
            for x, y in batches:
                step(x, y)

        batches = iter(DataLoader(dataset, batch_size=1))
        steps(islice(batches, MAX_BATCHES + 10 if is_settled else 0))
        with Recording() as recording:
            steps(islice(batches, 3))
        return recording.kernels

    plain = kernels(lambda step: step, False)
    for is_settled in False, True:
        if is_decorated:
            seen = kernels(checked, is_settled)
        else:
            with watch():
                seen = kernels(lambda step: step, is_settled)
        assert (seen == plain) is is_settled


def test_forked_workers():
    with pytest.raises(ShapeError, match="DataLoader stacks"), watch():
        train(Wrong(), loader(num_workers=1, multiprocessing_context="fork"))


class TestCompiling:
    @pytest.fixture
    def graphs(self):
        torch.compiler.reset()
        gc.collect()
        return []

    @staticmethod
    def compiled(target, graphs, **options):
        return torch.compile(target, backend=lambda graph, _: graphs.append(graph) or graph, **options)

    @pytest.mark.parametrize("whole_step", [False, True])
    def test_a_full_graph_is_compiled_once(self, graphs, whole_step):
        with watch() as report:
            model = nn.Sequential(nn.Linear(6, 8), nn.TransformerEncoderLayer(8, 2, 8, batch_first=True))
            run = self.compiled((lambda x: model(x)) if whole_step else model, graphs, fullgraph=True)
            for x, _ in loader(rows=200, drop_last=True):
                run(x).sum().backward()
        assert len(graphs) == 1
        assert rules(report) == []
        assert "compiled code was not followed" in report.summary

    def test_graph_breaks_are_as_unwatched(self, graphs):
        train(self.compiled(Right(), graphs), loader(rows=200, drop_last=True))
        expected = len(graphs)
        torch.compiler.reset()
        with watch():
            train(self.compiled(Right(), graphs), loader(rows=200, drop_last=True))
        assert len(graphs) == 2 * expected

    def test_targets_are_still_checked(self, graphs):
        with pytest.raises(ShapeError, match="target-leak"), watch():
            train(self.compiled(Right(), graphs), loader(offset=0))

    def test_a_function_compiled_before_the_watch(self, graphs):
        double = self.compiled(lambda x: nn.functional.relu(x) * 2, graphs, fullgraph=True)
        with watch() as report:
            assert double(torch.ones(2)).sum() == 4
        assert rules(report) == []
