"""Includes go one way."""
import re

from harness import ROOT

LAYERS = ["schema", "logd", "replay", "tui"]


def test_no_layer_includes_a_later_one():
    upward = [(str(path), used) for place, layer in enumerate(LAYERS)
              for path in (ROOT / layer).rglob("*.[ch]")
              for used in re.findall(r'#include "(\w+)/[^"]*\.h"', path.read_text())
              if used not in LAYERS[:place + 1]]
    assert upward == []
