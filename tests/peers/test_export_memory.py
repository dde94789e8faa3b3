"""A million events stay under 256 MB. It is among these tests because they use the plain build."""
import os
import subprocess

import pytest
from harness import SANITIZED, Tracewax

EVENTS = 1_000_000
LIMIT_KIB = 256_000_000 // 1024
pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer's memory is not the program's")


def peak_kib(tw, *args):
    with tw.start(*args, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return usage.ru_maxrss


def test_a_million_events(tmp_path):
    """Half are one session, and the others are a thousand that ran side by side."""
    tw = Tracewax(tmp_path)
    with (tw.dir / "events.jsonl").open("w") as file:
        for i in range(EVENTS):
            session = "long" if i % 2 else f"s{i % 2000}"
            file.write(f'{{"session":"{session}","kind":"note","text":"event {i}"}}\n')
    tw("import", "events.jsonl")
    tw.file("trust", tw("trust").raw)
    assert peak_kib(tw, "export", "--strict", "-o", "all.bundle") < LIMIT_KIB
    assert peak_kib(tw, "verify", "all.bundle", "--trust", "trust") < LIMIT_KIB
    assert peak_kib(tw, "export", "-o", "all.csv") < LIMIT_KIB
    with (tw.dir / "all.csv").open("rb") as table:
        steps = [line.split(b",")[3] for line in table if b',"long",' in line]
    assert steps == [b"%d" % step for step in range(1, EVENTS // 2 + 1)]
    for name in ("events.jsonl", "all.bundle", "all.csv"):
        (tw.dir / name).unlink()
