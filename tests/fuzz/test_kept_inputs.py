"""Runs each fuzz target on its seeds, and on the inputs that once broke it."""
import subprocess

import pytest
from fuzz.seeds import KEPT, own_seeds, targets
from harness import BUILD


@pytest.fixture(scope="module")
def seeds():
    return own_seeds()


def test_seeds_and_kept_inputs_belong_to_the_targets(seeds):
    assert set(seeds) == set(targets()) >= {folder.name for folder in KEPT.glob("*")}


@pytest.mark.parametrize("target", targets())
def test_it_keeps_its_promises(tw, seeds, target):
    files = [tw.file(f"seed-{number}", seed) for number, seed in enumerate(seeds[target])]
    assert files
    done = subprocess.run([BUILD / "tests/fuzz/replay", target, *files, *(KEPT / target).glob("*")],
                          capture_output=True, errors="replace", timeout=300,
                          env={**tw.env, "TMPDIR": str(tw.dir)})
    assert done.returncode == 0, done.stderr[-4000:]
