"""What a file imports, and which of its top-level names lead to a sequence model, read without parsing it.

A name is *hot* if its definition mentions a sequence layer, a window utility or another hot name. These searches
only choose where the interpreter starts, so they err towards too much.
"""

import re
from collections.abc import Callable, Collection, Iterator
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
_ATTRIBUTE = re.compile(r"\0(?<!\w\0)(?!\w)\.?(\w*)")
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


class Mentions:
    """The top-level statements of one file, each with the words in it."""

    def __init__(self, text: str) -> None:
        self._seeds = {_WINDOW_VIEW}
        self._seeds.update(_LAYERS if _has_framework(text) else (), _OURS if "shapecheck" in text else ())
        # Joined again, since the sets of a large project would take hundreds of megabytes.
        self._cold = {code: " ".join(_words(code)) for code in _blocks(text)}
        self._names: set[str] = set()
        self._starts: set[str] = set()
        self._is_entry = False

    def heat(self, imported: Collection[str]) -> Heat:
        """`imported` holds the hot names that imports bind: "name", or for a module "module.name" and "module.".

        It may only grow from one call to the next.
        """
        hot = self._seeds | self._names | {name for name in imported if "." not in name}
        modules = {name[:-1] for name in imported if name.endswith(".")}

        def is_hot(code: str, words: Collection[str]) -> bool:
            if not hot.isdisjoint(words) or ("getattr(" in code and _LAYER_BY_NAME.search(code)):
                return True
            return any(use in imported for module in modules.intersection(words) for use in _uses(module, code))

        heated = [code for code, words in self._cold.items() if is_hot(code, words.split())]
        while heated:
            for code in heated:
                del self._cold[code]
                self._names.update(alias for name, alias in _aliases(code) if name in hot)
                if code.startswith(("import ", "from ")):
                    self._names |= _words(code) & self._seeds
                    continue
                self._is_entry = True
                defined = _defined(code)
                self._starts.update(defined)
                self._names.update(defined or _assigned(code, is_hot))
            new = self._names - hot
            hot |= new
            heated = [code for code, words in self._cold.items() if new and not new.isdisjoint(words.split())]
        return Heat(sorted(self._names), sorted(self._starts), self._is_entry)


def _uses(module: str, code: str) -> set[str]:
    """As "module.name", or "module." where the module itself is passed around."""
    return {f"{module}.{name}" for name in _ATTRIBUTE.findall(code.replace(module, "\0"))}


def _aliases(code: str) -> list[tuple[str, str]]:
    return _ALIAS.findall(code) if code.startswith(("from ", "try", "if ")) and " as " in code else []


def _defined(code: str) -> list[str]:
    """The classes and functions that a statement defines, but not those inside them."""
    if first := _DEFINITION.match(code):
        return [first[2]]
    definitions = _DEFINITION.findall(code)
    margin = min((len(indent) for indent, _ in definitions), default=0)
    return [name for indent, name in definitions if len(indent) == margin]


def _assigned(code: str, is_hot: Callable[[str, set[str]], bool]) -> Iterator[str]:
    for number, line in enumerate(code.split("\n")):
        assignment = _ASSIGNMENT.match(line)
        if assignment and (number == 0 or is_hot(line, _words(line))):
            yield from _words(assignment[1])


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
