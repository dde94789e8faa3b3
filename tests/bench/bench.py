"""Runs tracewax beside its floor and its rivals, and prints medians and ratios as Markdown."""
import argparse
import fcntl
import json
import os
import pty
import re
import shutil
import statistics
import struct
import subprocess
import termios
import time
from pathlib import Path

import rivals
from collecting import Collector, add_sender
from harness import BUILD, ROOT, Tracewax
from timing import heading, medians, peak_megabytes, row, run, show, size_of

WORK = BUILD / "bench"
PROGRAM = BUILD / "tracewax"
HOOK = b'{"session_id":"s","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{}}'


def fresh(name: str) -> Tracewax:
    shutil.rmtree(WORK / name, ignore_errors=True)
    return Tracewax(WORK / name)


def timed(tw: Tracewax, *words: object) -> float:
    return run(PROGRAM, *words, env=tw.env)


def load(*words: object, token: str = "") -> dict[str, float]:
    figures: dict[str, float] = json.loads(subprocess.check_output(
        [BUILD / "tests/tools/load", *map(str, words)], env={"TRACEWAX_TOKEN": token}))
    return figures


def collector_load(events: Path, *words: object, socket: bool = False) -> dict[str, float]:
    tw = fresh("collector")
    token = add_sender(tw)
    with Collector(tw) as collector:
        figures = load(events, collector.path if socket else collector.ports["http"], *words,
                       token=token)
        return {**figures, "peak": peak_megabytes(collector.process.pid)}


def sqlite_load(events: Path) -> dict[str, float]:
    return load(events, "--sqlite", fresh("sqlite").dir / "one.db", 3000)


def screen_times(tw: Tracewax) -> tuple[float, float]:
    """From the start to the list of sessions, and from Enter to the first one's steps."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))

    def until(pattern: bytes, start: float) -> float:
        seen = b""
        while not re.search(pattern, seen):
            seen += os.read(ours, 1 << 16)
        return time.perf_counter() - start

    start = time.perf_counter()
    process = tw.start("tui", stdin=theirs, stdout=theirs, env={**tw.env, "TERM": "xterm"})
    os.close(theirs)
    first = until(rb"SESSION", start)
    start = time.perf_counter()
    os.write(ours, b"\r")
    opened = until(rb"step 1", start)
    process.kill()
    process.wait()
    os.close(ours)
    return first, opened


def compare_screens(title: str, tw: Tracewax, rounds: int) -> None:
    demo = fresh("demo")
    demo("import", ROOT / "docs/demo/made-up-runs.jsonl")
    taken = [screen_times(tw) + screen_times(demo) for _ in range(3 * rounds)]
    first, opened, demo_first, demo_opened = (statistics.median(one) for one in zip(*taken))
    row(f"UI, first screen{title}", first, "the demo's log", demo_first, "s", "at most 3")
    row(f"UI, opening a session{title}", opened, "the demo's log", demo_opened, "s", "at most 3")


def compare_files(events: Path, clue: str, rounds: int) -> Tracewax:
    packed, tw = WORK / "floor.zst", fresh("import")

    def digest() -> float:
        return run("openssl", "dgst", "-sha256", events)

    ours, floor = medians(
        rounds, lambda: timed(fresh("import"), "import", events),
        lambda: run("zstd", "-3qf", "--single-thread", "--no-asyncio", events, "-o", packed)
        + digest())
    row("`import`", ours, "`zstd -3` + SHA-256", floor, "s", "at most 1.5")
    ours, floor = medians(rounds, lambda: timed(tw, "verify"),
                          lambda: run("zstd", "-tq", "--no-asyncio", packed) + digest())
    row("`verify`, with indexes", ours, "`zstd -t` + SHA-256", floor, "s", "at most 2")
    ours, quick, floor = medians(rounds, lambda: timed(tw, "search", clue),
                                 lambda: timed(tw, "search", "--quick", clue),
                                 lambda: run("grep", "-F", "-e", clue, events))
    row("`search`, a rare text", ours, "`grep -F`", floor, "s", "at most 3")
    row("`search --quick`", quick, "`grep -F`", floor, "s", "")
    row("All files of the log", size_of(tw.log), "`zstd -3`", packed.stat().st_size, "B",
        "at most 1.5")
    return tw


def compare_collector(events: Path, journal_rate: float | None, rounds: int) -> None:
    ours, floor = medians(rounds, lambda: collector_load(events, 64, 1, 40000)["per_second"],
                          lambda: sqlite_load(events)["per_second"])
    row("Acknowledgements, 64 connections", ours, "one-row commits", floor, "/s", "at least 4")
    by_socket, by_http, floor = medians(
        rounds, lambda: collector_load(events, 1, 1, 3000, socket=True)["median_us"] / 1e6,
        lambda: collector_load(events, 1, 1, 3000)["median_us"] / 1e6,
        lambda: sqlite_load(events)["median_us"] / 1e6)
    for way, ours in (("socket", by_socket), ("HTTP", by_http)):
        row(f"One sender's acknowledgement, {way}", ours, "a one-row commit", floor, "s",
            "at most 2")
    if journal_rate:
        [ours] = medians(rounds, lambda: collector_load(events, 4, 500)["per_second"])
        row("HTTP batches of 500", ours, "the journal", journal_rate, "/s", "at least 3")
    tw = fresh("hook")
    token = add_sender(tw)
    with Collector(tw) as collector:
        env = {**tw.env, "TRACEWAX_URL": collector.url, "TRACEWAX_TOKEN": token}
        ours, floor = medians(
            10 * rounds, lambda: run(PROGRAM, "hook", "--fail-closed", env=env, stdin=HOOK),
            lambda: run("curl", "-sf", "-H", f"Authorization: Bearer {token}", "--data-binary",
                        "@-", collector.url + "/v1/ingest/claude-hooks", env=env, stdin=HOOK))
    row("`hook`, the whole process", ours, "`curl`", floor, "s", "at most 1.5")


def measured(tw: Tracewax, *words: object) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    peak = tw.dir / "peak"
    seconds = run("time", "-f", "%M", "-o", peak, PROGRAM, *words, env=tw.env)
    return seconds, int(peak.read_text()) * 1024 / 1e6


def compare_tenfold(events: Path, rounds: int) -> None:
    large = WORK / "tenfold.jsonl"
    with large.open("wb") as out:
        for copy in range(10):
            with events.open("rb") as lines:
                out.writelines(re.sub(rb'("session": ?")', rb"\g<1>%d-" % copy, line, count=1)
                               for line in lines)

    def figures(path: Path) -> list[float]:
        os.sync()
        tw = fresh("tenfold")
        served = collector_load(path, 4, 500)
        return [*measured(tw, "import", path), *measured(tw, "verify"), served["seconds"],
                served["peak"]]

    taken = [figures(events) + figures(large) for _ in range(rounds)]
    values = [statistics.median(column) for column in zip(*taken)]
    for place, name in enumerate(("`import`", "`verify`", "The collector")):
        row(f"{name}, tenfold (peak {values[7 + 2 * place]:.0f} MB)", values[6 + 2 * place],
            "ten times the plain run", 10 * values[2 * place], "s", "at most 1.2; 256 MB")
    compare_screens(", tenfold", Tracewax(WORK / "tenfold"), rounds)
    large.unlink()


def compare_rivals(events: Path, clue: str, rounds: int) -> float | None:
    """Gives the journal's seconds for taking the events in, if it runs here."""
    seconds = None
    heading("Rival", "Ingest", "Verify", "Search", "On disk")
    for name in ("systemd journal, sealed", "syslog-ng secure logging"):
        try:
            env, work = rivals.unpack(WORK / "packages"), WORK / "rival"
            taken = [rivals.journal(events, clue, work, env) if "journal" in name
                     else rivals.secure_syslog(events, work, env) for _ in range(rounds)]
        except (OSError, RuntimeError) as failure:
            print(f"| {name} | not run: {' '.join(str(failure).split())} | | | |")
            continue
        ingest, verify, search = (statistics.median(getattr(one, key) or 0 for one in taken)
                                  for key in ("ingest", "verify", "search"))
        print(f"| {name} | {show(ingest, 's')} | {show(verify, 's')} | "
              f"{show(search, 's') if search else ''} | {show(taken[0].size, 'B')} |", flush=True)
        seconds = ingest if "journal" in name else seconds
    return seconds


def rare_text(events: Path) -> str:
    """The first words, from the middle of the file on, that at most five lines hold."""
    data = events.read_bytes()
    for found in re.compile(rb"(?<= )[A-Za-z]{4,} [A-Za-z ]{12,24}").finditer(data, len(data) // 2):
        if data.count(found[0]) <= 5:
            return found[0].decode()
    raise SystemExit("the file has no rare text; give --clue")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", type=Path, help="native events, plain or .zst")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--clue", help="the text to search for")
    parser.add_argument("--only", nargs="+", choices=["rivals", "files", "collector", "tenfold"],
                        default=["rivals", "files", "collector", "tenfold"])
    args = parser.parse_args()
    if not args.events.exists():
        raise SystemExit(f"{args.events} is absent; run `make bench EVENTS=FILE`")
    WORK.mkdir(exist_ok=True)
    events = WORK / "events.jsonl"
    run("zstd", "-dqf", "--pass-through", args.events.resolve(), "-o", events)
    with events.open("rb") as lines:
        count = sum(1 for _ in lines)
    clue = args.clue or rare_text(events)
    print(f"{count:,} events, {show(events.stat().st_size, 'B')}; "
          f"{len(os.sched_getaffinity(0))} cores; searching for \"{clue}\"")
    journal = compare_rivals(events, clue, min(args.rounds, 3)) if "rivals" in args.only else None
    heading("", "tracewax", "Yardstick", "Ratio", "Target")
    if "files" in args.only:
        compare_screens("", compare_files(events, clue, args.rounds), args.rounds)
    if "collector" in args.only:
        compare_collector(events, journal and count / journal, args.rounds)
    if "tenfold" in args.only:
        compare_tenfold(events, min(args.rounds, 3))


if __name__ == "__main__":
    main()
