import pytest
from harness import notes


@pytest.fixture
def case(tw):
    """Two sessions that ran side by side across a change of key, and the log's trust file."""
    def interleaved(start):
        ours, theirs = notes(2, "case", start), notes(2, "bystander", start)
        return [event for pair in zip(ours, [{**e, "text": "confidential"} for e in theirs])
                for event in pair]
    tw.add(*interleaved(0), name="private-name-1.jsonl")
    tw("key", "rotate")
    tw.add(*interleaved(2), name="private-name-2.jsonl")
    tw.file("trust", tw("trust").raw)
    return tw
