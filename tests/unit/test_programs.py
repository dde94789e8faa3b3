"""Runs each cmocka program, and reports each of its cases."""
import os
import re
import subprocess

import pytest
from harness import BUILD, ROOT

CASES = [(source.stem, name) for source in sorted((ROOT / "tests/unit").glob("test_*.c"))
         for name in re.findall(r"cmocka_unit_test\w*\(\s*(\w+)", source.read_text())]


@pytest.mark.parametrize("program, case", CASES)
def test_unit(program, case, tmp_path):
    done = subprocess.run([BUILD / "tests/unit" / program, case], cwd=ROOT, capture_output=True,
                          env={**os.environ, "TMPDIR": str(tmp_path), "HOME": str(tmp_path),
                               "XDG_STATE_HOME": str(tmp_path)}, errors="replace", timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    if "[  SKIPPED ]" in done.stdout:
        pytest.skip("../shared/data is absent")
    assert re.search(rf"OK \] {case}$", done.stdout, re.M), done.stdout
