"""The commands in docs/investigating.md print what it shows."""
import re
import subprocess

from harness import ROOT


def test_the_walk_through_with_commands(tw):
    page = (ROOT / "docs/investigating.md").read_text()
    blocks = "".join(re.findall(r"```console\n(.*?)```", page.split("\n## ")[1], re.S))
    steps = re.findall(r"^\$ (tracewax .*)\n((?:[^$].*\n)*)", blocks, re.M)
    assert len(steps) > 8
    for command, shown in steps:
        done = subprocess.run(["script", "-qec", f"stty cols 200; {command}", "/dev/null"],
                              cwd=ROOT,
                              env={**tw.env, "TRACEWAX_PAGER": "", "NO_COLOR": "1"},
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == (1 if " scan " in command else 0), done.stdout
        rest = " ".join(done.stdout.split())
        for part in shown.split("..."):
            for line in part.split("\n"):
                words = " ".join(line.split())
                assert words in rest, (command, done.stdout)
                rest = rest[rest.index(words) + len(words):]
