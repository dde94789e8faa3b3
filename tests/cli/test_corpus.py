"""Real files of every format give the counts that are published with them."""
import csv

import pytest
from harness import SHARED, shared

TABLE = SHARED / "corpus/expected.tsv"
ROWS = [row for row in csv.DictReader(TABLE.open(), delimiter="\t")
        if row["format"] not in ("otel-dumps", "claude-code") and not row["file"].startswith("mcp/")
        ] if TABLE.exists() else []
# Calls and results beyond the table's: commands written as text, or known only from messages.
MORE = {
    "atif/terminus.cont-1.json": (2, 2),
    "atif/terminus.json": (3, 3),
    "mini-swe-agent/github-issue.traj.json": (10, 10),
    "otlp/openinference-smolagents.json": (2, 0),
    "swe-agent/v0-text-actions.traj": (12, 11),
}
# The instance's own events make a third session; four traces are one conversation.
REGROUPED = {"n8n/n8nEventLog.log": 3, "otlp/openinference-crewai.jsonl": 5}


@pytest.mark.parametrize("row", ROWS, ids=[row["file"] for row in ROWS])
def test_counts(tw, row):
    path = shared("corpus/" + row["file"])
    tw("import", path)
    sessions = tw.sessions()
    calls, results = MORE.get(row["file"], (0, 0))
    assert {session["format"] for session in sessions} == {row["format"]}
    assert (len(sessions), sum(s["tool_calls"] for s in sessions),
            sum(s["tool_results"] for s in sessions)) == (
        REGROUPED.get(row["file"], int(row["sessions"])), int(row["tool_calls"]) + calls,
        int(row["tool_results"]) + results)
    for session in sessions[:3]:
        steps = tw.steps(f"@{session['id']}")
        assert len(steps) == session["steps"]
        assert sum(step.get("tokens_in", 0) for step in steps) == session["tokens_in"]
        assert "unparsed" not in {step["kind"] for step in steps}
    assert tw("import", path, "--json").rows[0]["accepted"] == 0
    assert tw.verify()["status"] == "intact"


def test_the_whole_folder_imports_and_says_what_it_skipped(tw):
    done = tw("import", shared("corpus"), "--json")
    assert done.rows[0]["files"] >= len(ROWS) and not done.rows[0]["unparsed"]
    assert "expected.tsv: skipped" in done.err
    assert tw("import", shared("corpus"), "--json").rows[0]["accepted"] == 0
    assert tw.verify()["status"] == "intact"
