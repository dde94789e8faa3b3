"""The real OpenTelemetry JavaScript exporters."""
import subprocess

from collecting import Collector, add_sender
from harness import ROOT


def test_traces_and_logs_arrive_in_both_encodings_plain_and_compressed(tw):
    token = add_sender(tw)
    with Collector(tw) as collector:
        traces = subprocess.check_output(
            ["node", ROOT / "tests/peers/otel_exporters.mjs", collector.url, token],
            env=tw.env, text=True, timeout=120).split()
        assert (collector.metric("accepted_total"), collector.metric("unparsed_total")) == (12, 0)
    assert len(traces) == 4
    assert {row["session"]: (row["tool_calls"], row["tokens_in"]) for row in tw.sessions()} == {
        trace: (1, 11) for trace in traces}
    for trace in traces:
        assert "héllo" in [step.get("text") for step in tw.steps(trace)]
    assert tw.verify()["status"] == "intact"
