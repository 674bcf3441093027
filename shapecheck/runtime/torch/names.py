"""The name in the table of operations for a function that torch hands to a mode."""

import re
from functools import lru_cache
from typing import Any

from shapecheck.ops.table import TABLE

# They give no tensor, and change none.
_QUERIES = re.compile(
    r"size|dim|ndimension|numel|nelement|item|tolist|numpy|stride|data_ptr|element_size|is_\w+|untyped_storage|"
    r"register_hook|_set_grad_enabled|_foreach\w+|_record_function.+|"
    r"__(array|len|bool|int|float|index|repr|format|hash|set|deepcopy|reduce_ex|contains)__"
)
_VIEWS = frozenset({"T", "mT", "data", "real", "imag"})
_INTERNAL = {
    "_pack_padded_sequence": "torch.nn.utils.rnn.pack_padded_sequence",
    "_pad_packed_sequence": "torch.nn.utils.rnn.pad_packed_sequence",
    "pad_sequence": "torch.nn.utils.rnn.pad_sequence",
}


@lru_cache(maxsize=2048)
def name_of(function: Any) -> str | None:
    """None if the call is of no interest. The name need not be in the table."""
    verb = getattr(function, "__name__", "")
    if verb == "__get__":
        attribute = getattr(function.__self__, "__name__", "")
        return f"Tensor.{attribute}" if attribute in _VIEWS else None
    module = getattr(function, "__module__", None) or "torch"
    if _QUERIES.fullmatch(verb) or module == "torch.nn.init":
        return None
    if verb in _INTERNAL:
        return _INTERNAL[verb]
    if "Tensor" in getattr(function, "__qualname__", "").partition(".")[0]:
        names = [f"Tensor.{verb}", f"Tensor.{verb.removesuffix('_')}"]
    elif module in ("torch._C._fft", "torch._C._linalg"):
        names = [f"torch.{verb.replace('_', '.', 1)}"]
    elif module in ("torch.nn.functional", "torch._C._nn"):
        names = [f"torch.nn.functional.{verb}"]
    else:
        names = [f"torch.{verb}", f"torch.nn.functional.{verb}"]
    return next((name for name in names if name in TABLE), names[0])
