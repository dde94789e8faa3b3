"""No byte of a log can change what a reader sees without failing verification."""
import subprocess

import pytest
from harness import BUILD, lines, notes, wait_for

SHARES = 4


@pytest.mark.parametrize("share", range(SHARES))
def test_each_flipped_byte_is_caught_or_harmless(tw, share):
    tw.add({"session": "s", "kind": "tool_call", "call": "c", "tool": "t", "time": 1700000000},
           b"torn", status=3)
    tw.add({"type": "user", "uuid": "u", "sessionId": "cc", "message": {"content": "hi"}})
    # An import that is killed while it waits leaves its records in the tail.
    with tw.start("import", "-", stdin=subprocess.PIPE) as waiting:
        waiting.stdin.write(lines(*notes(1)))
        waiting.stdin.flush()
        wait_for(lambda: tw("stats", "--json").rows[0]["tail_records"], "a commit")
        waiting.kill()
    other = tw.stranger()
    # The same rows on small pages, so that most bytes are in use.
    for statement in ("PRAGMA journal_mode = DELETE", "PRAGMA page_size = 512; VACUUM"):
        subprocess.run(["sqlite3", other.log / "log.db", statement], check=True,
                       stdout=subprocess.DEVNULL)
    # Keeping a stack for each of SQLite's allocations would take most of the time.
    other.env["ASAN_OPTIONS"] += ":malloc_context_size=0:quarantine_size_mb=4"
    done = subprocess.run([BUILD / "tests/tools/flip_bytes", other.log, str(share), str(SHARES)],
                          env=other.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    words = done.stdout.split()
    assert words[::2] == ["caught", "harmless"], done.stdout
    size = (other.log / "log.db").stat().st_size
    assert int(words[1]) + int(words[3]) == len(range(share, size, SHARES))
    assert int(words[1]) > size / SHARES / 8
