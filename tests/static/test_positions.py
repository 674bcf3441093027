from pathlib import Path

import libcst as cst
import pytest
from libcst.metadata import MetadataWrapper, PositionProvider

from shapecheck.static import mentions, syntax
from shapecheck.static.positions import Positions


@pytest.mark.parametrize("module", [mentions, syntax])
def test_every_node_stands_where_libcst_says(module):
    tree = cst.parse_module(Path(module.__file__).read_text(encoding="utf-8"))
    positions = Positions(tree)
    expected = MetadataWrapper(tree, unsafe_skip_copy=True).resolve(PositionProvider)
    assert len(expected) > 1000
    for node, span in expected.items():
        assert positions.span(node) == ((span.start.line, span.start.column), (span.end.line, span.end.column))
