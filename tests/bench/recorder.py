"""The recorder's delay and disk, and the time of a diff: python3 tests/bench/recorder.py"""
import http.client
import json
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import zstandard

sys.path.insert(0, str(Path(__file__).parent.parent))
from harness import Tracewax  # noqa: E402
from provider import Provider, chat  # noqa: E402

TURNS = 200
PICK = random.Random(1)
WORDS = ["".join(PICK.choices("etaoinshrdlu", k=PICK.randint(2, 9))) for _ in range(3000)]


def text(count):
    return " ".join(PICK.choices(WORDS, k=count))


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def converse(urls, floor):
    """Sends each turn to every URL and commits a row, so that all meet the same load."""
    links = [http.client.HTTPConnection(url.removeprefix("http://")) for url in urls]
    times, messages, answers = [], [], []

    def post(link):
        link.request("POST", "/v1/chat/completions", body)
        answers.append(link.getresponse().read())

    for _ in range(TURNS):
        messages.append({"role": "user", "content": text(100)})
        body = json.dumps({"model": "m", "messages": messages}).encode()
        times.append([seconds(lambda: post(link)) for link in links]
                     + [seconds(lambda: floor.execute("INSERT INTO t VALUES (1)"))])
        messages.append(json.loads(answers[-1])["choices"][0]["message"])
    return map(statistics.median, zip(*times)), body + b"".join(answers[1::2])


def recorder(tw):
    def size():
        return sum(path.stat().st_size for path in tw.log.glob("log.db*"))

    floor = sqlite3.connect(tw.dir / "floor.db", isolation_level=None)
    floor.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t(n)")
    tw("init")
    empty = size()
    with Provider(lambda _: chat(text(50))) as provider:
        agent = tw.start("record", "--upstream", provider.url, "--", "sh", "-c",
                         "echo $ANTHROPIC_BASE_URL; cat", stdin=subprocess.PIPE,
                         stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        (direct, recorded, commit), said = converse(
            [provider.url, agent.stdout.readline().strip()], floor)
        agent.communicate()
    packed = len(zstandard.compress(said, 3))
    print(f"delay: {1e3 * (recorded - direct):.1f} ms a request; "
          f"a one-row SQLite commit takes {1e3 * commit:.1f} ms")
    print(f"disk: {size() - empty:,} bytes, {(size() - empty) / packed:.2f} times zstd -3")


def diff(tw):
    for session in "ab":
        tw.add(*({"session": session, "kind": "tool_call", "tool": "t",
                  "input": text(30) if PICK.random() < 0.2 else str(number)}
                 for number in range(10000)), name=session)
    took = statistics.median(seconds(lambda: tw("diff", "a", "b", status=1)) for _ in range(5))
    print(f"diff: {took:.2f} s for two runs of 10,000 steps")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        recorder(Tracewax(folder))
        diff(Tracewax(folder))
