"""The keys in docs/investigating.md lead to the screens that it describes."""
import re

from harness import ROOT


def test_the_walk_through_in_the_ui(demo, ui):
    page = (ROOT / "docs/investigating.md").read_text()
    section = page.split("\n## In the terminal UI\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\|(.*?)\| (`.*?) \|.*\|$", section, re.M)
    screen, seen = ui(), ""
    assert len(rows) > 8
    for typed, shown in rows:
        screen.press(*re.findall("`(.*?)`", typed), "C-l")
        seen += screen.settled(*re.findall("`(.*?)`", shown))
    assert re.search("```text\n(.*?)```", section, re.S)[1] in seen
