"""Includes go one way, and no two files define one name."""
import collections
import re
import subprocess

from harness import BUILD, ROOT

LAYERS = ["schema", "logd", "replay", "tui"]


def test_no_layer_includes_a_later_one():
    upward = [(str(path), used) for place, layer in enumerate(LAYERS)
              for path in (ROOT / layer).rglob("*.[ch]")
              for used in re.findall(r'#include "(\w+)/[^"]*\.h"', path.read_text())
              if used not in LAYERS[:place + 1]]
    assert upward == []


def test_no_name_is_defined_twice():
    """From an archive the linker would take either one without a word."""
    symbols = subprocess.check_output(["nm", "-g", "--defined-only", BUILD / "internal.a"])
    counts = collections.Counter(re.findall(r" [TDRB] (\w+)", symbols.decode()))
    assert counts and [name for name, count in counts.items() if count > 1] == []
