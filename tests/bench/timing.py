"""Timing of commands, and the table that the benchmark prints."""
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

Measure = Callable[[], float]


def run(*words: object, env: dict[str, str] | None = None, cwd: Path | None = None,
        stdin: bytes = b"", allowed: tuple[int, ...] = (0,)) -> float:
    """Seconds that the command takes. Its output goes to a pipe: grep stops early at /dev/null."""
    start = time.perf_counter()
    done = subprocess.run([str(word) for word in words], env=env, cwd=cwd, input=stdin,
                          capture_output=True)
    seconds = time.perf_counter() - start
    if done.returncode not in allowed:
        raise RuntimeError(f"{words[0]} exited {done.returncode}: {done.stderr.decode()[-300:]}")
    return seconds


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def size_of(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def medians(rounds: int, *measures: Measure) -> list[float]:
    """They take turns, so that a change in the machine's speed touches all alike."""
    taken = []
    for _ in range(rounds):
        os.sync()
        taken.append([measure() for measure in measures])
    return [statistics.median(column) for column in zip(*taken)]


def show(value: float, unit: str) -> str:
    if unit == "s":
        return f"{value:.2f} s" if value >= 0.1 else f"{value * 1000:.3g} ms"
    return f"{value / 1e6:.1f} MB" if unit == "B" else f"{value:,.0f}{unit}"


def heading(*titles: str) -> None:
    print("\n| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|", flush=True)


def row(title: str, ours: float, yardstick: str, theirs: float, unit: str, target: str) -> None:
    print(f"| {title} | {show(ours, unit)} | {yardstick}: {show(theirs, unit)} | "
          f"{ours / theirs:.2f} | {target} |", flush=True)
