"""Makes random chains of operations that the real library accepts."""

import importlib
import math
import random

from tests.ops.running import ALIASES, LIBRARIES, Program, real_array

MAX_ELEMENTS = 2000
MAX_RANK = 5

# `a` is the array so far. The fields in braces are drawn for its shape, by `_fields`.
_EVERYWHERE = [
    "a[{before}{span}]",
    "a[{before}{span}]",
    "a[{before}{index}]",
    "a[{before}None]",
    "a[..., {last_span}]",
    "xp.swapaxes(a, {axis}, {other})",
    "xp.moveaxis(a, {axis}, {other})",
    "xp.reshape(a, {merged})",
    "xp.reshape(a, {merged})",
    "xp.reshape(a, {split})",
    "xp.reshape(a, {split})",
    "xp.reshape(a, {reordered})",
    "xp.reshape(a, {refactored})",
    "xp.squeeze(a[{before}:1], {position})",
    "xp.flip(a, ({axis},))",
    "xp.stack([a, a], {axis})",
    "xp.stack([a[{before}i] for i in range({size})], {other})",
    "xp.stack([a[{before}i : i + {width}] for i in range({size} - {width} + 1)])",
    "xp.concatenate([a, a[{before}{span}]], {axis})",
    "xp.concatenate([a[{before}i : i + 1] for i in range({size})], {axis})",
    "xp.tile(a, {repeats})",
    "xp.sum(a, {axis})",
    "xp.mean(a, axis={axis}, keepdims=True)",
    "a - xp.mean(a, axis={axis}, keepdims=True)",
    "a * 3",
    "xp.matmul(a, xp.ones(({last}, 2)))",
    "einops.rearrange(a, '{pattern}')",
]
STEPS = {
    "numpy": [
        *_EVERYWHERE,
        "a.transpose({order})",
        "a.T",
        "a[{before}::-1]",
        "a[{before}np.arange({width}) + {size} - {width}]",
        "a[{before}np.arange({size} - {width} + 1)[:, None] + np.arange({width})]",
        "np.random.permutation(a)",
        "np.repeat(a, 2, {axis})",
        "np.lib.stride_tricks.sliding_window_view(a, {width}, {axis})",
        "np.diff(a, axis={axis})",
    ],
    "torch": [
        *_EVERYWHERE,
        "a.permute({order})",
        "a.flatten({position}, {next})",
        "a.unfold({axis}, {width}, {stride})",
        "a.narrow({axis}, {size} - {width}, {width})",
        "a.unbind({axis})[{index}]",
        "a.split({width}, {axis})[0]",
        "a[torch.randperm(len(a))]",
        "a.unsqueeze(0).expand(2, *a.shape)",
        "a.repeat_interleave(2, {axis})",
        "a.softmax({axis})",
        "nn.Linear({last}, 3)(a)",
        "nn.GRU({last}, 4, batch_first={flag})(a)[{zero_or_one}]",
        "nn.Conv1d(a.shape[-2], 2, 1)(a)",
    ],
    "keras": [
        *_EVERYWHERE,
        "xp.transpose(a, {order})",
        "layers.Permute({inner_order})(a)",
        "layers.Reshape((-1, {last}))(a)",
        "layers.Flatten()(a)",
        "layers.RepeatVector(2)(a)",
        "layers.Dense(3)(a)",
        "layers.SimpleRNN(4, return_sequences={flag})(a)",
        "layers.MaxPooling1D(2)(a)",
        "layers.GlobalAveragePooling1D()(a)",
    ],
    "pandas": [
        "a.iloc[{span}]",
        "a[{span}]",
        "a.iloc[:, {last_span}]",
        "a[{names}]",
        "a[{name}].to_frame()",
        "a.drop(columns={name})",
        "a.shift({lag})",
        "a.assign({new_name}=a[{name}].shift({lag}))",
        "pd.concat([a, a[{name}].shift({lag}).rename('{new_name}')], axis=1)",
        "pd.DataFrame({{'{new_name}': a[{name}], 'z': a[{name}].shift({lag})}})",
        "a.head({width})",
        "a.tail({width})",
        "a.copy()",
    ],
}


def _span(rng, size):
    start, stop = sorted(rng.sample(range(size + 1), 2))
    first, last = rng.choice([start, start - size]), rng.choice([stop, stop - size or ""])
    return f"{first}:{last}:{rng.choice(['', '', 2])}"


def _fields(rng, a):
    shape, rank = tuple(a.shape), len(a.shape)
    position = rng.randrange(rank)
    after = min(position + 1, rank - 1)
    order = rng.sample(range(rank), rank)
    sizes = [rng.choice([str(size), f"a.shape[{n}]"]) for n, size in enumerate(shape)]
    divisor = rng.choice([n for n in range(2, shape[position]) if shape[position] % n == 0] or [1])
    whole = rng.choice([n for n in range(1, 12) if math.prod(shape) % n == 0])
    letters = "pqrst"[:rank]
    pattern = [letters[n] for n in order]
    pattern[position : after + 1] = [f"({' '.join(pattern[position : after + 1])})"]
    columns = list(getattr(a, "columns", [""]))

    def written(*parts):
        return f"({', '.join(map(str, parts))},)"

    joined = rng.choice(["-1", " * ".join(sizes[position : after + 1])])
    return {
        "position": position,
        "next": after,
        "axis": rng.choice([position, position - rank]),
        "other": rng.randrange(-rank, rank),
        "before": ":, " * position,
        "size": sizes[position],
        "last": shape[-1],
        "index": rng.randrange(-shape[position], shape[position]),
        "span": _span(rng, shape[0 if columns[0] else position]),
        "last_span": _span(rng, shape[-1]),
        "width": rng.randint(1, min(shape[0 if columns[0] else position], 8)),
        "stride": rng.randint(1, 2),
        "order": tuple(order),
        "inner_order": tuple(n for n in order if n),
        "repeats": tuple(1 + (n == position) for n in range(rank)),
        "merged": written(*sizes[:position], joined, *sizes[after + 1 :]),
        "split": written(*sizes[:position], *rng.sample([divisor, -1], 2), *sizes[position + 1 :]),
        "reordered": written(*rng.choice([[shape[n] for n in order], [f"a.shape[{n}]" for n in order]])),
        "refactored": written(*rng.sample([whole, -1], 2)),
        "pattern": f"{' '.join(letters)} -> {' '.join(pattern)}",
        "flag": rng.choice([True, False]),
        "zero_or_one": rng.randrange(2),
        "name": repr(rng.choice(columns)),
        "names": rng.sample(columns, rng.randint(1, len(columns))),
        "new_name": f"c{rng.randrange(10**6)}",
        "lag": rng.choice([-2, -1, 1, 2]),
    }


def chain(kind, seed, length=5):
    """A program whose result holds the array after each step."""
    rng = random.Random(f"{kind} {seed}")
    library, source = ("numpy", "df") if kind == "pandas" else (kind, rng.choice(["x", "cube", "data", "image"]))
    paths = {**ALIASES, "xp": LIBRARIES[library]}
    modules = {name: importlib.import_module(path) for name, path in paths.items() if f"{name}." in str(STEPS[kind])}
    a, lines = real_array(source, library), [f"a = {source}"]
    while len(lines) <= length:
        step = rng.choice(STEPS[kind]).format(**_fields(rng, a))
        try:
            result = eval(step, {**modules, "a": a})
        except (AssertionError, IndexError, RuntimeError, ValueError):
            continue  # the step does not fit this shape
        if 1 <= len(result.shape) <= MAX_RANK and 2 <= math.prod(result.shape) <= MAX_ELEMENTS:
            a = result
            lines.append(f"a = a{len(lines)} = {step}")
    return Program("\n".join([*lines, ", ".join(f"a{n + 1}" for n in range(length))]), library)
