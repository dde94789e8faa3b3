"""What `record` passes on, and what it keeps."""
import gzip
import http.client
import json
import random
import re
import signal
import threading

import pytest
import zstandard

from harness import CASES, wait_for
from provider import SSE, STREAMS, chat, chat_stream

KEY = "sk-made-up-key-for-tests"
CALLS = [("a", "read", {"path": "a.txt"}), ("b", "read", {"path": "b.txt"})]


def said(tw, session="run"):
    return [(step.get("role", step["kind"]),
             step.get("text", step.get("input", step.get("output"))))
            for step in tw.steps(session)
            if step["kind"] in ("message", "tool_call", "tool_result", "error")]


def user(text):
    return {"role": "user", "content": text}


@pytest.mark.parametrize("case, path, tokens", [("openai", "/v1/chat/completions", (0, 0)),
                                                ("anthropic", "/v1/messages", (10, 9))])
def test_parallel_streamed_calls_stay_apart(tw, runner, case, path, tokens):
    stream = (CASES / f"11-parallel-{case}.sse").read_bytes()
    agent = runner.record(lambda _: (200, SSE, [stream]))
    assert agent.say("go", path=path) == stream
    agent.end()
    assert said(tw) == [("user", "go")] + [("tool_call", call[2]) for call in CALLS]
    [row] = tw.sessions()
    assert (row["tokens_in"], row["tokens_out"]) == tokens


def test_saved_streams_can_be_imported(tw):
    tw("import", *sorted(CASES.glob("*.sse")))
    for case in ("openai", "anthropic"):
        assert said(tw, f"11-parallel-{case}") == [("tool_call", call[2]) for call in CALLS]
    assert said(tw, "12-framing") == [("assistant", "the word is TEST-SECRET-0000")]
    assert tw("search", "TEST-SECRET-0000", "--json").rows[0]["step"] == 1
    tw("import", tw.file("two.sse", b"".join(chat_stream("one") + chat_stream("two")) + b"junk\n"),
       status=3)
    assert said(tw, "two") == [("assistant", "one"), ("assistant", "two")]
    tw.verify()


def test_a_stream_that_comes_byte_by_byte_is_passed_and_replayed_exactly(tw, runner):
    stream = (CASES / "12-framing.sse").read_bytes()
    agent = runner.record(lambda _: (200, SSE, [bytes([byte]) for byte in stream]))
    assert agent.post({"messages": [user("go")]}) == stream
    agent.end()
    assert [hit["kind"] for hit in tw("search", "TEST-SECRET-0000", "--json").rows] == ["message"]
    again = runner.rerun()
    assert again.post({"messages": [user("go")]}) == stream
    again.end()


@pytest.mark.parametrize("path", STREAMS)
def test_a_cut_stream_is_cut_for_the_agent_in_the_log_and_in_a_rerun(tw, runner, path):
    whole = STREAMS[path]("hello there", CALLS)
    start = whole[:next(i for i, chunk in enumerate(whole) if b"there" in chunk) + 1]
    for begin in (lambda: runner.record(lambda _: (200, SSE, start + [None])), runner.rerun):
        agent = begin()
        with pytest.raises(http.client.IncompleteRead) as cut:
            agent.say("go", path=path)
        assert cut.value.partial == b"".join(start)
        agent.end()
    [answer] = [step for step in tw.steps("run") if step.get("role") == "assistant"]
    assert answer["text"] == "hello there"
    assert answer["caveat"].startswith("incomplete: the upstream broke off")


def test_odd_streams_lose_nothing(tw, runner):
    def delta(id, arguments):
        return b"data: " + json.dumps({"choices": [{"delta": {"tool_calls": [
            {"index": 0, "id": id, "function": {"name": "f", "arguments": arguments}}]}}]}).encode()

    stream = (b"\xef\xbb\xbf" + delta("a", '{"n":') + b"\r\r" + delta("", "1}") + b"\r\n\r\n"
              + delta("b", '{"n":2}').replace(b', "id"', b',\ndata: "id"')
              + b"\n\ndata: not \xff json\n\n")
    agent = runner.record(lambda _: (200, SSE, [stream]))
    assert agent.say("go") == stream
    agent.end()
    assert said(tw)[1:] == [("tool_call", {"n": 1}), ("tool_call", {"n": 2})]
    assert "not \udcff json" in tw.steps("run")[-2]["text"]


def test_an_agent_that_hangs_up_leaves_what_it_had_got(tw, runner):
    over = threading.Event()

    def endless():
        yield from chat_stream("so far")[:3]
        over.wait(60)

    agent = runner.record(lambda _: (200, SSE, endless()))
    response = agent.open({"messages": [user("go")]})
    while b"far" not in response.readline():
        pass
    response.close()
    agent.connection.close()
    wait_for(lambda: ("assistant", "so far") in said(tw))
    over.set()
    agent.end()
    assert "hung up" in tw.steps("run")[-2]["caveat"]


def test_a_request_is_durable_before_the_provider_gets_it(tw, runner):
    def answer(_):
        agent.process.send_signal(signal.SIGKILL)
        return chat("never seen")

    agent = runner.record(answer)
    with pytest.raises(ConnectionError):
        agent.say("the last words")
    agent.end(-signal.SIGKILL)
    assert said(tw) == [("user", "the last words")]
    assert tw.steps("run")[-1]["caveat"] == "no answer"
    tw.verify()
    again = runner.rerun()
    again.say("the last words", status=400)
    assert "no answer" in again.end(1)["why"]


@pytest.mark.parametrize("answer", [chat("done"), (200, SSE, chat_stream("done"))],
                         ids=["whole", "stream"])
def test_an_answer_is_durable_before_the_agent_has_its_end(tw, runner, answer):
    agent = runner.record(lambda _: answer)
    agent.say("go")
    agent.process.kill()
    agent.end(-signal.SIGKILL)
    assert said(tw) == [("user", "go"), ("assistant", "done")]


@pytest.mark.parametrize("path", STREAMS)
@pytest.mark.parametrize("calls", [[], [("a", "write", {"text": '}"}', "to": "the-last-piece"})]],
                         ids=["text", "call"])
def test_a_stream_passes_as_it_comes_up_to_what_the_agent_acts_on(tw, runner, path, calls):
    events = STREAMS[path]("hello there", calls)
    marks = [b"last-piece"] if calls else [b'"stop"', b"message_delta", b"response.completed"]
    held = next(i for i, event in enumerate(events) if any(mark in event for mark in marks))
    taken, over = threading.Semaphore(0), threading.Event()

    def stream():
        for event in events[:held - 1]:
            yield event
            assert taken.acquire(timeout=60)
        yield b"".join(events[held - 1:])
        over.wait(60)

    agent = runner.record(lambda _: (200, SSE, stream()))
    response = agent.open({"messages": [user("go")]}, path=path)
    for event in events[:held]:
        assert response.read(len(event)) == event
        taken.release()
    agent.process.kill()
    with pytest.raises(http.client.IncompleteRead) as cut:
        response.read()
    over.set()
    assert b"data:" not in cut.value.partial


def test_a_second_run_under_one_name_is_warned_of(runner):
    for warned in (False, True):
        agent = runner.record(lambda _: chat("done"))
        agent.end(status=3)
        assert ("WARNING: the session run exists" in agent.err) == warned


def test_headers_cross_whole_unless_they_are_about_the_connection(runner):
    agent = runner.record(lambda _: (200, {
        "connection": "X-Hop", "x-hop": "1", "x-long": "a" * 5000, "x-folded": "one\r\n two: 2",
        "x-too-long": "a" * 12000 + "\r\n more", "x-last": "1"}, b""))
    headers = agent.open({}, connection="keep-alive, X-Near", x_near="1", x_far="1").headers
    agent.say("go", method="post", status=405)
    agent.end()
    assert {name: value for name, value in headers.items() if name.startswith(("x-", "two"))} == {
        "x-long": "a" * 5000, "x-folded": "one two: 2", "x-last": "1"}
    assert [name for name in agent.seen[0].headers if name.startswith("x-")] == ["x-far"]


@pytest.mark.parametrize("host, direct", [("localhost", True), ("localhost.localhost", False)])
def test_only_a_loopback_address_goes_round_the_users_http_proxy(tw, runner, host, direct):
    provider, between = (runner.provider(lambda _: chat("ok")) for _ in "12")
    tw.env.update(http_proxy=between.url, no_proxy="127.0.0.1")
    agent = runner.agent("record", "--upstream", provider.url.replace("127.0.0.1", host))
    agent.say("go")
    agent.end()
    assert (len(provider.seen), len(between.seen)) == (direct, not direct)


def test_each_message_shows_once_however_the_conversation_is_repeated(tw, runner):
    answers = iter([chat("ok", CALLS), chat("ok"), chat("sub"), chat("ok"), chat("ok")])
    agent = runner.record(lambda _: next(answers))
    messages = []

    def turn(*more):
        messages.extend(more)
        marked = {**messages[-1], "cache_control": {"type": "ephemeral"}}
        answer = agent.post({"model": "m", "system": "be good",
                             "messages": messages[:-1] + [marked]})
        messages.append(json.loads(answer)["choices"][0]["message"])

    turn(user("go on"))
    turn(*({"role": "tool", "tool_call_id": id, "content": "same"} for id in "ab"))
    agent.say("a sub-agent's task")
    turn(user("go on"))
    messages[2]["content"] = "(cleared)"
    turn(user("and on"))
    agent.end()
    assert said(tw) == [
        ("system", "be good"), ("user", "go on"), ("assistant", "ok"),
        *(("tool_call", call[2]) for call in CALLS), *[("tool_result", "same")] * 2,
        ("assistant", "ok"), ("user", "a sub-agent's task"), ("assistant", "sub"),
        ("user", "go on"), ("assistant", "ok"),
        ("tool", "(cleared)"), ("user", "and on"), ("assistant", "ok")]
    state = tw("replay", "run", "--context", "--json").rows[0]["state"]
    assert state["context"]["basis"] == "recorded"
    assert [item["message"] for item in state["context"]["messages"]][:-1] == [
        "be good", *messages[:-2]]
    assert [item["new"] for item in state["context"]["messages"]] == [
        False, False, False, True, False, False, True, True, True]
    assert (state["total_tokens_in"], state["total_tokens_out"]) == (50, 15)


@pytest.mark.parametrize("varying", ["client_metadata", "tools", "system", "system messages"])
def test_a_setting_that_comes_back_brings_no_message_back(tw, runner, varying):
    """Codex orders its metadata at random, and an agent's tools and prompt follow its mode."""
    answers = (chat(f"answer {turn}") for turn in range(6))
    agent = runner.record(lambda _: next(answers))
    messages = []
    for turn, mode in enumerate("ABACBA"):
        messages.append(user(f"question {turn}"))
        setting = f"mode {mode} " * 100
        request = {"messages": messages, varying: setting} if varying != "system messages" else {
            "messages": [{"role": role, "content": setting}
                         for role in ("system", "system", "developer")] + messages}
        messages.append(json.loads(agent.post(request))["choices"][0]["message"])
    agent.end()
    assert [step for step in said(tw) if step[0] != "system"] == [
        (message["role"], message["content"]) for message in messages]


def test_every_request_comes_back_byte_for_byte(tw, runner):
    pick = random.Random(6)
    agent = runner.record(lambda _: chat("ok"))
    messages, bodies = [], [b"not json \xff\0", b"[" * 511 + b"]" * 511, b' {"messages":[]}\n']
    for number in range(12):
        text = pick.choice(["é\0", "x", str(number)])
        messages.insert(pick.randint(0, len(messages)), user(text))
        if pick.random() < 0.3:
            pick.shuffle(messages)
        bodies.append(json.dumps({"n": 1, "messages": messages, "z": number % 2},
                                 indent=pick.choice([None, 1]), ensure_ascii=number % 5 == 0)
                      .replace('"n": 1', '"n": 1.50e0').encode())
    for body in bodies:
        agent.post(body)
    agent.end()
    assert [seen.body for seen in agent.seen] == bodies
    answers = [step["step"] for step in tw.steps("run") if step.get("role") == "assistant"]
    for step, body in list(zip(answers, bodies, strict=True))[1:]:
        assert tw("replay", f"run:{step}", "--request").raw == body
    again = runner.rerun()
    for body in bodies:
        again.post(body)
    again.end()


def test_two_hundred_turns_cost_disk_in_proportion_to_their_new_text(tw, runner):
    pick = random.Random(1)
    words = ["".join(pick.choices("etaoinshrdlu", k=pick.randint(2, 9))) for _ in range(3000)]
    answers, messages = [], []

    def text(count):
        return " ".join(pick.choices(words, k=count))

    def size():
        return sum(path.stat().st_size for path in tw.log.glob("log.db*"))

    tw("init")
    empty = size()
    tools = [{"name": "read", "description": text(500)}]
    agent = runner.record(lambda _: chat(text(50)))
    for _ in range(200):
        messages.append(user(text(100)))
        answers.append(agent.post({"model": "m", "messages": messages, "tools": tools}))
        messages.append(json.loads(answers[-1])["choices"][0]["message"])
    agent.end()
    floor = len(zstandard.compress(agent.seen[-1].body + b"".join(answers), 3))
    assert size() - empty <= 3 * floor + 100 * 402
    assert said(tw) == [(message["role"], message["content"]) for message in messages]
    assert tw("replay", "run", "--request").raw == agent.seen[-1].body


def test_a_history_kept_in_one_message_is_stored_and_shown_by_its_new_lines(tw, runner):
    pick = random.Random(2)
    history = "".join(f"line {number} {pick.random()}\n" for number in range(2000))
    agent = runner.record(lambda _: chat("ok"))
    news = [f'turn {turn} "é😀\\n" \\' for turn in range(6)]
    for turn, new in enumerate(news):
        history += new + "\n"
        agent.post({"messages": [user(history)], "system": "rule " * 1000 + f"time={turn} "
                    + "rule " * 1000})
    agent.end()
    assert len(tw("show", "run", "--raw").raw) < 1.3 * len(agent.seen[-1].body)
    shown = [step for step in tw.steps("run") if step.get("role") in ("user", "system")]
    assert [step["text"] for step in shown[2:]] == [
        text for turn in range(1, 6) for text in (f"time={turn}", news[turn] + "\n")]
    assert "only what changed" in shown[2]["caveat"]
    for step, seen in zip(shown[::2], agent.seen, strict=True):
        assert tw("replay", f"run:{step['step']}", "--request").raw == seen.body
    assert tw("replay", "run", "--context", "--json").rows[0]["state"]["context"]["new"] == 2


def test_no_key_is_logged_wherever_it_turns_up(tw, runner):
    tw.env["OPENAI_API_KEY"] = KEY
    agent = runner.record(lambda _: (200, SSE, chat_stream(f"it is {KEY}")))
    answer = agent.say(f"env says {KEY}", path="/v1/chat/completions?api_key=other-secret&v=1",
                       authorization=f"Bearer {KEY}", cookie="crumbs")
    agent.end()
    assert answer == b"".join(chat_stream(f"it is {KEY}"))
    assert agent.seen[0].headers["authorization"] == f"Bearer {KEY}"
    assert KEY.encode() in agent.seen[0].body and "other-secret" in agent.seen[0].path
    raw = tw("show", "run", "--raw").out
    assert not any(part in raw for part in ("made-up", "for-tests", "other-secret", "crumbs"))
    assert said(tw)[0] == ("user", "env says [masked api-key]")
    assert all(step["masked"] for step in tw.steps("run") if step["kind"] == "message")


def test_masking_covers_a_secret_split_over_deltas_and_a_rerun_still_matches(tw, runner):
    secret = "ghp_" + "a1B2c3" * 6
    agent = runner.record(lambda _: (200, SSE, chat_stream(secret)), "--mask-secrets")
    agent.say(f"use {secret}")
    agent.end()
    assert "a1B2c3" not in tw("show", "run", "--raw").out
    again = runner.rerun("--session", "again")
    assert b"[masked " in again.say(f"use {secret}")
    again.end()
    assert "secrets were masked" in again.err
    assert "a1B2c3" not in tw("show", "again", "--raw").out


def test_the_agent_gets_made_up_keys_that_work_wherever_the_real_ones_did(tw, runner):
    keys = {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": "sk-ant-made-up-for-tests",
            "ANTHROPIC_AUTH_TOKEN": "a-made-up-token-for-tests"}
    tw.env.update(keys)
    provider = runner.provider(lambda _: (401, {}, f"{KEY}?".encode()))
    shown = tw("record", "--session", "run", "--upstream", provider.url, "--", "sh", "-c", """
        env; cat /proc/$PPID/environ
        curl -s "$OPENAI_BASE_URL/files?k=$OPENAI_API_KEY" -H "api-key: $OPENAI_API_KEY"
        curl -s $ANTHROPIC_BASE_URL/v1/messages/batches -H "x-api-key: $ANTHROPIC_API_KEY" \\
            -H "authorization: Bearer $ANTHROPIC_AUTH_TOKEN" -d "$OPENAI_API_KEY"
        curl -s $OPENAI_BASE_URL/models -H "authorization: Bearer its-own"
        curl -s $OPENAI_BASE_URL/models""").out
    assert "ANTHROPIC_API_KEY=sk-ant-tracewax-" in shown and "for-tests" not in shown
    assert [[seen.headers[name] for name in ("api-key", "x-api-key", "authorization")]
            for seen in provider.seen] == [
        [KEY, None, None], [None, keys["ANTHROPIC_API_KEY"], "Bearer a-made-up-token-for-tests"],
        [None, None, "Bearer its-own"], [None] * 3]
    assert provider.seen[0].path == f"/v1/files?k={KEY}"
    assert not re.search("for-tests|tracewax-[0-9a-f]{32}", tw("show", "run", "--raw").out)


def test_record_can_hold_the_key(tw, runner):
    agent = runner.record(lambda _: chat("ok"), "--key-file", tw.file("key", KEY + "\n"))
    assert agent.key.startswith("tracewax-")
    agent.say("go", status=401)
    agent.say("go", authorization=f"Bearer {agent.key}")
    agent.end()
    assert [seen.headers.get_all("authorization") for seen in agent.seen] == [[f"Bearer {KEY}"]]


def test_compressed_bodies_are_recorded_plain(tw, runner):
    agent = runner.record(lambda _: (
        200, {"content-type": "application/json", "content-encoding": "gzip"},
        gzip.compress(json.dumps(chat("unpacked")).encode())))
    request = json.dumps({"messages": [user("packed")]}).encode()
    answer = agent.post(gzip.compress(request), content_encoding="gzip", accept_encoding="gzip")
    agent.post(gzip.compress(request)[:-3], content_encoding="gzip", status=415)
    agent.end()
    assert json.loads(answer) == chat("unpacked") and agent.seen[0].body == request
    assert said(tw) == [("user", "packed"), ("assistant", "unpacked"),
                        ("error", "refused: the body is not whole gzip or Zstandard")]


def test_the_upstreams_certificate_is_checked(tw, runner):
    def provider(name):
        files = runner.certificate(name)
        return runner.provider(lambda _: chat("ok"), tls=files), files[0]

    right, wrong_name = provider("127.0.0.1"), provider("127.0.0.2")
    for server, trusted, status in ((right[0], None, 502), (*wrong_name, 502), (*right, 200)):
        agent = runner.record(server, *(["--ca-file", trusted] if trusted else []))
        assert (b"certificate" in agent.say("go", status=status)) == (status == 502)
        assert len(server.seen) == (status == 200)
        agent.end()


def test_without_upstream_each_dialect_goes_where_its_variable_pointed(tw, runner):
    openai, anthropic = (runner.provider(lambda _: chat("ok")) for _ in "12")
    tw.env.update(OPENAI_BASE_URL=openai.url + "/api/v1", ANTHROPIC_BASE_URL=anthropic.url)
    agent = runner.agent("record")
    agent.say("go")
    agent.say("go", path="/v1/messages?beta=true")
    agent.end()
    assert [seen.path for seen in openai.seen] == ["/api/v1/chat/completions"]
    assert [seen.path for seen in anthropic.seen] == ["/v1/messages?beta=true"]
    assert f"recorded as session {tw.sessions()[0]['session']}" in agent.err


def test_the_agent_keeps_its_status_its_output_and_its_signals(tw, runner):
    provider = runner.provider(lambda _: chat("ok"))
    record = "record", "--upstream", provider.url
    assert tw(*record, "--", "sh", "-c", "cat; exit 5", stdin=b"in", status=5).out == "in"
    assert "cannot run nothing-here" in tw(*record, "--", "nothing-here", status=2).err
    assert "needs -- COMMAND" in tw(*record, "sh", status=2).err
    assert "must be a URL" in tw("record", "--upstream", "file:///x", "--", "true", status=2).err
    agent = runner.record(provider)
    agent.process.terminate()
    agent.process.wait(60)
    agent.end(128 + signal.SIGTERM)
    assert tw.steps("run")[-1]["exit"] == 128 + signal.SIGTERM


@pytest.mark.usefixtures("isolation")
def test_forged_entries_show_as_steps_and_harm_nothing(tw):
    def entry(kind, **more):
        return {"recorded": kind, "session": "run", **more}

    tw.add(entry("request", link=1, base=1, body=[[0, 2 ** 62], [2 ** 63, 5], 7, {}]),
           entry("request", link=1, body=[{"key": "messages", "new": user("one")}]),
           entry("answer", link=1, status=200, body=[{"new": 1}]),
           entry("answer", link=1, status=200, body=[{"new": chat("two")}]),
           entry("answer", link=9, status=-1), entry("to_server"), entry("from_server", body=3),
           entry("what"), status=3)
    assert {("user", "one"), ("assistant", "two")} <= set(
        (role, text) for role, text in said(tw) if isinstance(text, str))
    assert tw.steps("run")[-1]["kind"] == "unparsed"
    assert "too large" in tw("replay", "run:1", "--context").out
    tw("rerun", "run", "--", "true", status=1)
    tw.verify()


def test_mangled_streams_always_show_as_steps(tw):
    pick = random.Random(11)
    streams = [b"".join(stream("some text", CALLS)).decode() for stream in STREAMS.values()]
    entries = []
    for link in range(600):
        pieces = re.split(r'("\w*"|\d+|\n)', streams[link % 3])
        for _ in range(pick.randint(1, 12)):
            pieces[pick.randrange(1, len(pieces), 2)] = pick.choice(
                [pick.choice(pieces[1::2]), "[]", "{}", "null", '[{"index":"delta"}]'])
        entries.append({"recorded": "answer", "session": "run", "link": link, "status": 200,
                        "headers": SSE, "body": ["".join(pieces)]})
    tw.add(*entries)
    assert len({step["record"] for step in tw.steps("run")}) == len(entries)
    tw.verify()
