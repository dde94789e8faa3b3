"""Inputs of the kinds that break tracing tools. tests/cases holds the files."""
import base64
import hashlib
import json
import random

import pytest
from harness import CASES, lines

START = 1790000000000000000


def span(number, name, start=0, end=10, parent=None, **attributes):
    return {"traceId": "5a" * 16, "spanId": f"{number:016x}", "name": name,
            **({"parentSpanId": f"{parent:016x}"} if parent else {}),
            "startTimeUnixNano": str(START + start), "endTimeUnixNano": str(START + end),
            "attributes": [{"key": key.replace("_", ".").replace("gen.ai", "gen_ai"),
                            "value": {"stringValue": value}} for key, value in attributes.items()]}


def tool(number, name, start=0, end=10, **attributes):
    return span(number, "execute_tool " + name, start, end, gen_ai_operation_name="execute_tool",
                gen_ai_tool_name=name, gen_ai_tool_call_id=f"c{number}", **attributes)


def request(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def load(tw, name, status=0):
    done = tw("import", CASES / name, status=status)
    return done, f"@{tw.sessions()[0]['id']}"


def of_kind(steps, kind):
    return [step for step in steps if step["kind"] == kind]


def test_a_nul_is_kept_shown_and_searched_past(tw):
    _, session = load(tw, "01-nul.otlp.json")
    assert tw("show", session, "--json").out.count("\\u0000") == 2
    shown = tw("show", session).out
    assert "\0" not in shown and "omega\\x00" in shown
    assert tw("search", "omega", "--json").rows


def test_half_a_surrogate_pair_spoils_nothing_beside_it(tw):
    _, session = load(tw, "02-surrogate.otlp.json")
    assert len(of_kind(tw.steps(session), "tool_call")) == 3
    assert b"\\ud83d" in tw("show", session, "--raw").raw
    shown = tw("show", session).out
    assert "<U+D83D>" in shown and "\U0001f642" in shown


@pytest.mark.parametrize("size", [5000, 16 << 20])
def test_an_image_is_stored_whole_described_and_saved(tw, size):
    image = b"\x89PNG" + random.Random(4).randbytes(size)
    url = "data:image/png;base64," + base64.b64encode(image).decode()
    tw.add(request(tool(1, "screenshot", gen_ai_tool_call_result=url), tool(2, "click", 20, 30)))
    shown = tw("show", "5a5a").out
    assert hashlib.sha256(image).hexdigest()[:16] in shown and "image/png" in shown
    assert len(shown) < 2000 and "click" in shown
    tw("show", "5a5a:2", "--save", "shot.png")
    assert (tw.dir / "shot.png").read_bytes() == image
    assert "exists already" in tw("show", "5a5a:2", "--save", "shot.png", status=2).err
    assert "no base64" in tw("show", "5a5a:3", "--save", "other", status=2).err


def test_the_step_after_encoded_data_is_not_lost(tw):
    _, session = load(tw, "04-base64-small.otlp.json")
    assert [s["tool"] for s in of_kind(tw.steps(session), "tool_call")] == ["screenshot", "click"]


def test_a_run_of_twenty_thousand_steps_opens_whole(tw):
    tw.add(request(*(tool(i + 1, "ls", 20 * i, 20 * i + 10) for i in range(10000))))
    assert tw.sessions()[0]["steps"] == 20000
    assert tw("show", "5a5a:20000", "--json").rows[0]["paired"] == 19999


def test_a_repeated_span_counts_once_and_a_changed_one_is_a_conflict(tw):
    done, session = load(tw, "05-duplicate.otlp.jsonl", status=None)
    assert "conflict" in done.err
    results = of_kind(tw.steps(session), "tool_result")
    assert [step.get("conflict") for step in results] == [True, True]
    assert results[0].get("output") != results[1].get("output")
    assert tw("import", CASES / "05-duplicate.otlp.jsonl", "--json").rows[0]["accepted"] == 0


def test_a_child_shows_before_its_parent_comes_and_then_joins_its_session(tw):
    child, root = (CASES / "06-orphan.otlp.jsonl").read_bytes().splitlines()
    tw.add(child)
    [session] = tw.sessions()
    [call] = of_kind(tw.steps(session["session"]), "tool_call")
    assert (call["tool"], call["parent_missing"]) == ("write", True)
    assert "parent missing" in tw("show", session["session"]).out
    before = tw.file("before", tw("checkpoint").raw)
    tw.add(child, root)
    assert [s["session"] for s in tw.sessions()] == ["s6"]
    [joined] = of_kind(tw.steps("s6"), "tool_call")
    assert joined["record"] == call["record"] and tw.sessions()[0]["ended"]
    assert tw.verify("--checkpoint", before)["status"] == "intact"


def test_a_parent_that_sums_its_children_adds_no_tokens(tw):
    _, session = load(tw, "08-tokens.otlp.json")
    assert [(s["tokens_in"], s["tokens_out"]) for s in tw.sessions()] == [(30, 7)]
    assert len(of_kind(tw.steps(session), "decision")) == 2


def test_logged_controls_reach_no_output(tw):
    _, session = load(tw, "09-escapes.otlp.json")
    tw.add({"session": "a\x1b[2J\u202e", "kind": "x\x9b", "text": "hidden"})
    for words in (["show", session], ["show", session, "--brief"], ["show", session, "--json"],
                  ["replay", session], ["search", "hidden"], ["origin", session + ":2"],
                  ["sessions"], ["sessions", "--json"], ["show", "a"], ["show", "a\x1bz"],
                  ["diff", session, "a"]):
        done = tw(*words, status=None)
        assert not set(done.out + done.err) & set("\x1b\r\x07\x9b\u202e\U000e0068"), words
    shown = tw("show", session).out
    for text in ("removed 40 files\\r", "hidden", "sh\\x1b[2J", "<U+202E>", "<U+E0068>"):
        assert text in shown


@pytest.mark.parametrize("name, kinds, clue", [
    ("10-torn.jsonl", ["note", "unparsed"], "caf"),
    ("10-torn-then-appended.jsonl", ["note", "unparsed", "note"], "two")])
def test_a_torn_line_is_kept_with_its_number(tw, name, kinds, clue):
    done, _ = load(tw, name, status=3)
    assert f"{name}:2" in done.err
    steps = tw.steps("s10")
    assert [step["kind"] for step in steps] == kinds and steps[1]["line"] == 2
    assert tw("show", "s10", "--raw").raw == lines(*(CASES / name).read_bytes().splitlines())
    assert [row["step"] for row in tw("search", clue, "--json").rows] == [2]


def test_dropped_attributes_are_said_and_messages_sort_by_number(tw):
    _, session = load(tw, "15-dropped-attrs.otlp.json")
    steps = tw.steps(session)
    [decision] = of_kind(steps, "decision")
    assert decision["caveat"] == "incomplete: sender dropped 9 attributes"
    assert [step.get("text") for step in of_kind(steps, "message")] == ["early", ""]
    assert "dropped 9" in tw("replay", session, "--step", str(decision["step"]), "--context").out


def test_numbers_keep_their_digits(tw):
    digits = ["9007199254740993", "18446744073709551617", "1.10", "1e400"]
    tw.add(b'{"session":"n","kind":"tool_call","tool":"pay","input":[%s]}'
           % ",".join(digits).encode())
    for number in digits:
        assert number in tw("show", "n").out and number in tw("show", "n", "--json").out
        assert tw("search", number, "--json").rows


def test_spans_within_a_millisecond_go_by_time_and_ties_by_arrival(tw):
    tw.add(request(tool(1, "third", 3, 900), tool(2, "first", 1, 900), tool(3, "fourth", 3, 900),
                   tool(4, "second", 2, 900)))
    assert [step["tool"] for step in of_kind(tw.steps("5a5a"), "tool_call")] == [
        "first", "second", "third", "fourth"]


def test_a_result_that_only_the_next_prompt_quotes_joins_its_span(tw):
    quoted = [{"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1",
                                          "response": "rain"}]}]
    tw.add(request(tool(1, "weather", 1, 5),
                   span(2, "chat m", 7, 9, gen_ai_operation_name="chat",
                        gen_ai_input_messages=json.dumps(quoted))))
    assert [step["output"] for step in of_kind(tw.steps("5a5a"), "tool_result")] == ["rain"]
