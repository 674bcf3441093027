"""What a file imports, and which of its top-level names lead to a sequence model, read without parsing it.

A name is *hot* if its definition mentions a sequence layer, a window utility or another hot name. These searches
only choose where the interpreter starts, so they err towards too much.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

_LAYERS = frozenset(
    """LSTM GRU RNN SimpleRNN CuDNNLSTM CuDNNGRU LSTMCell GRUCell RNNCell SimpleRNNCell Bidirectional ConvLSTM1D
    ConvLSTM2D MultiheadAttention MultiHeadAttention scaled_dot_product_attention Transformer TransformerEncoder
    TransformerDecoder TransformerEncoderLayer TransformerDecoderLayer pack_padded_sequence pad_packed_sequence
    pack_sequence Conv1d LazyConv1d conv1d Conv1D Convolution1D SeparableConv1D unfold TimeseriesGenerator
    timeseries_dataset_from_array""".split()  # noqa: SIM905
)
_LAYER_STEMS = (
    *("LSTM", "RNN", "GRU", "onv1", "Transformer", "eadAttention", "product_attention", "pack_padded", "pad_packed"),
    *("pack_sequence", "Convolution1D", "Bidirectional", "unfold", "TimeseriesGenerator", "timeseries_dataset_"),
)
_FRAMEWORK_SIGNS = ("torch", "keras", "tensorflow", "nn.", "layers", "import *", ".unfold(")
_LAYER_BY_NAME = re.compile(r"getattr\(\s*(?:[\w.]+\.)?(?:nn|layers)\s*,[^)\n]{0,80}(?i:rnn|cell|lstm|gru)")
_OURS = frozenset({"checked", "make_windows", "check_windows"})
_WINDOW_VIEW = "sliding_window_view"

_IMPORT = re.compile(
    r"\n[ \t\f]*+(?:(?:try|else|except[^\n:]{0,80}):[ \t]*)?(?:from[ \t]*+(\.*+)[ \t]*+([\w.]*)[ \t\\\n]*)?"
    r"import\b[ \t]*+(\((?:[\w\s,]++|#[^\n]*+)*+|(?:[\w.,* \t]++|\\\n)++)"
)
_COMMENT = re.compile(r"#[^\n]*")
_NOT_CODE = re.compile(
    r"""#[^\n]*+|"(?:""(?:[^"\\]++|\\.|"(?!""))*+(?:\"\"\")?|(\w++)"|(?:[^"\\\n]++|\\.)*+"?)"""
    r"""|'(?:''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?|(\w++)'|(?:[^'\\\n]++|\\.)*+'?)""",
    re.DOTALL,
)
_BLOCK_START = re.compile(r"\n(?=[^\s)\]}\d-])")
_DEFINITION = re.compile(r"^([ \t\f]*+)(?:class|def|async[ \t]+def)[ \t]+(\w+)", re.MULTILINE)
_ASSIGNMENT = re.compile(r"[ \t]*+([\w, \t]++)(?:[:.\[][^=\n]*+)?=(?!=)")
_ALIAS = re.compile(r"\b(\w++)\s++as\s++(\w+)")
_SEPARATORS = {code: " " for code in range(128) if not (chr(code).isalnum() or chr(code) == "_")}


class Import(NamedTuple):
    """`from MODULE import NAME as ALIAS`, where `level` counts the dots. `name` is empty for `import MODULE`."""

    level: int
    module: str
    name: str
    alias: str


class Heat(NamedTuple):
    names: list[str]  # the hot top-level names
    starts: list[str]  # the classes and functions among them
    is_entry: bool  # some code other than an import is hot


def imports_in(text: str) -> list[Import]:
    found = []
    for match in _IMPORT.finditer("\n" + text.replace(";", "\n")):
        dots, module, names = match.groups()
        for item in _COMMENT.sub("", names).replace("\\", " ").lstrip("(").split(","):
            if words := item.split():
                name, alias = words[0], words[-1]
                if dots is None:
                    found.append(Import(0, name, "", alias.rpartition(".")[2]))
                else:
                    found.append(Import(len(dots), module, name, alias))
    return list(dict.fromkeys(found))


def may_be_seed(text: str) -> bool:
    """A quick test that passes every file that is hot by itself."""
    if _WINDOW_VIEW in text or "shapecheck" in text:
        return True
    return _has_framework(text) and (any(stem in text for stem in _LAYER_STEMS) or bool(_LAYER_BY_NAME.search(text)))


def heat_of(text: str, imported: Collection[str]) -> Heat:
    """`imported` holds the hot names that imports bind: "name", or for a module "module.name" and "module."."""
    hot = {_WINDOW_VIEW, *(name for name in imported if "." not in name)}
    hot |= (_LAYERS if _has_framework(text) else frozenset()) | (_OURS if "shapecheck" in text else frozenset())
    modules = {name[:-1] for name in imported if name.endswith(".")}

    def is_hot(code: str, words: set[str]) -> bool:
        if not hot.isdisjoint(words) or ("getattr" in words and _LAYER_BY_NAME.search(code)):
            return True
        uses = (f"{module}.{name}" for module in modules & words for name in re.findall(rf"\b{module}\b\.?(\w*)", code))
        return any(use in imported for use in uses)

    names: set[str] = set()
    starts: set[str] = set()
    is_entry = False
    cold = [(code, _words(code)) for code in _blocks(text)]
    while heated := {code for code, words in cold if is_hot(code, words)}:
        cold = [(code, words) for code, words in cold if code not in heated]
        for code in heated:
            names.update(alias for name, alias in _ALIAS.findall(code) if name in hot)
            if code.startswith(("import ", "from ")):
                names |= _words(code) & (_LAYERS | _OURS | {_WINDOW_VIEW}) & hot
                continue
            is_entry = True
            definitions = _DEFINITION.findall(code)
            margin = min((len(indent) for indent, _ in definitions), default=0)
            starts.update(name for indent, name in definitions if len(indent) == margin)
            if not definitions:
                lines = code.split("\n")
                for line in lines:
                    assignment = _ASSIGNMENT.match(line)
                    if assignment and (line is lines[0] or is_hot(line, _words(line))):
                        names |= _words(assignment[1])
        hot |= names | starts
    return Heat(sorted(names | starts), sorted(starts), is_entry)


def _has_framework(text: str) -> bool:
    return any(sign in text for sign in _FRAMEWORK_SIGNS)


def _blocks(text: str) -> Iterator[str]:
    """The top-level statements, without comments or strings. A string of one word stays: it may name a layer."""
    decorators = []
    for block in _BLOCK_START.split("".join(filter(None, _NOT_CODE.split(text)))):
        if block.startswith("@"):
            decorators.append(block)
        elif not block.startswith("__all__"):
            yield "\n".join([*decorators, block])
            decorators = []


def _words(code: str) -> set[str]:
    return set(code.translate(_SEPARATORS).split())
