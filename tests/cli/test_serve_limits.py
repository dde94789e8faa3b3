"""The collector under pressure. Each limit refuses in words, and leaves others writing."""
import contextlib
import gzip
import socket

from collecting import ACCEPTED, Collector, Line, add_sender, ids
from harness import lines, notes, wait_for


def begin_post(collector, token, size, body=b""):
    connection = socket.create_connection(("127.0.0.1", collector.ports["http"]), timeout=60)
    connection.sendall(f"POST /v1/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
                       f"Content-Length: {size}\r\n\r\n".encode() + body)
    return connection


def test_size_is_limited_however_it_comes(tw):
    token = add_sender(tw)
    large = b"x" * 3_000_000
    with Collector(tw, "--max-request", "1M") as collector, collector.line() as line:
        assert collector.post(token, large).status == 413
        assert collector.post(token, iter([large])).status == 413
        assert collector.post(token, gzip.compress(large), Content_Encoding="gzip").status == 413
        assert "250000 records" in collector.post(token, b"x\n" * 250_001).json["message"]
        with begin_post(collector, token, 10**12) as connection:
            assert b" 413 " in connection.recv(100)
        assert line.request(large)["error"] == "too_large"
        assert line.request(b"{}", format="nothing")["error"] == "unsupported"
        refusal, answer = line.send(large, *notes(1))
        assert (refusal["error"], answer) == ("too_large", ACCEPTED)
        assert collector.refused("too_large") == 7
        assert collector.metric("accepted_total") == 1


def test_stalled_and_vanished_peers_are_dropped_and_counted(tw):
    token = add_sender(tw)
    with Collector(tw, "--timeout", "1s") as collector, collector.line() as idle:
        begin_post(collector, token, 100, b"{").close()
        with begin_post(collector, token, 100, b"{") as slow, collector.line() as line:
            line.socket.sendall(b'{"session"')
            assert slow.recv(100) == b"" and line.read() is None
        wait_for(lambda: collector.refused("stalled") + collector.refused("cut_short") == 3)
        assert collector.metric("queued_bytes") == 0
        assert idle.send(*notes(1)) == [ACCEPTED]
        assert collector.metric("accepted_total") == 1


def test_one_senders_connections_leave_room_for_others(tw):
    token = add_sender(tw)
    with Collector(tw, "--sender-connections", "3", "--max-connections", "8") as collector, \
            contextlib.ExitStack() as held:
        own = [held.enter_context(collector.line()) for _ in range(3)]
        assert [line.send(event) for line, event in zip(own, notes(3))] == [[ACCEPTED]] * 3
        with collector.line() as line:
            assert line.read()["error"] == "too_many_connections"
        for _ in range(30):
            held.enter_context(socket.create_connection(("127.0.0.1", collector.ports["http"])))
        assert collector.post(token, lines(*notes(1, "other"))).json == ACCEPTED
        assert collector.metric("connections") <= 8
        assert own[0].send(*notes(1, start=3)) == [ACCEPTED]


def test_a_full_queue_refuses_the_one_who_filled_it(tw):
    greedy, modest = add_sender(tw, "greedy"), add_sender(tw, "modest")
    with Collector(tw, "--max-request", "1M", "--max-queued", "1M") as collector:
        with begin_post(collector, greedy, 1_000_000, b" " * 900_000):
            wait_for(lambda: collector.metric("queued_bytes") == 900_000)
            refusal = collector.post(greedy, b" " * 900_000)
            assert (refusal.status, refusal.headers["Retry-After"]) == (503, "1")
            assert collector.post(modest, lines(*notes(1))).json == ACCEPTED
        wait_for(lambda: collector.post(greedy, b" " * 900_000).status == 200)


def test_a_flood_is_slowed_starves_nobody_and_loses_nothing_acknowledged(tw):
    flood, modest = add_sender(tw, "flood"), add_sender(tw, "modest")
    with Collector(tw, "--sender-events", "10", "--socket", "flood=flood.sock") as collector, \
            Line(tw.dir / "flood.sock") as line:
        assert collector.post(flood, lines(*notes(5000, "f"))).json["accepted"] == 5000
        refusal = collector.post(flood, lines(*notes(1, "f", 6000)))
        assert (refusal.status, refusal.json["retry"]) == (429, True)
        line.socket.sendall(lines(*notes(1, "f", 5000)))
        wait_for(lambda: collector.metric("queued_bytes") > 0)
        assert collector.post(modest, lines(*notes(1))).json == ACCEPTED
        assert collector.metric("accepted_total") == 5001
        collector.stop()
        assert line.read() == ACCEPTED
    assert ids(tw, "f")[-1] == "e5000"


def test_many_sessions_side_by_side_are_all_remembered_after_a_restart(tw):
    def events(rounds):
        return [{"session": f"s{session}", "kind": "note", "id": f"e{number}", "text": "x" * 2000}
                for number in rounds for session in range(400)]

    token = add_sender(tw)
    with Collector(tw) as collector:
        for number in range(4):  # a block for each round
            collector.post(token, lines(*events([number])[:400 if number < 3 else 100]))
    with Collector(tw) as collector:
        assert collector.post(token, lines(*events([3, 4, 0, 2]))).json == {
            "accepted": 700, "duplicates": 900, "unparsed": 0}
    assert {row["steps"] for row in tw.sessions()} == {5}
    assert tw.verify()["status"] == "intact"


def test_repeats_of_scattered_old_ids_cannot_hold_the_collector(tw):
    token = add_sender(tw)
    old = notes(12)
    with Collector(tw) as collector:
        for number, event in enumerate(old):
            collector.post(token, lines(event))
            add_sender(tw, f"seals-a-block-{number}")
        assert collector.post(token, lines(*old * 50)).json["duplicates"] == 600
        fresh = notes(2, start=12)
        answer = collector.post(token, lines(fresh[0], *old * 10000, fresh[1]))
        assert answer.status == 429 and collector.refused("too_costly") == 1
        assert collector.post(token, lines(*fresh)).json == {**ACCEPTED, "duplicates": 1}
    assert ids(tw, "s") == [f"e{i}" for i in range(14)]


def protobuf_field(number, body):
    size, length = len(body), b""
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + body


def test_protobuf_is_limited_by_its_size_as_json(tw):
    def span(size):
        body = b"\1" * size  # each takes six bytes in JSON
        for number in (5, 2, 2, 1):
            body = protobuf_field(number, body)
        return body

    token = add_sender(tw)
    with Collector(tw, "--max-request", "1M") as collector:
        for path in ("/v1/traces", "/v1/ingest/otlp"):
            assert [collector.post(token, span(size), path,
                                   Content_Type="application/x-protobuf").status
                    for size in (174_000, 175_000)] == [200, 413]
    assert tw("show", tw.sessions()[0]["session"], "--raw").raw.count(rb"\u0001") == 174_000


def test_records_are_counted_in_utf16_too(tw):
    token = add_sender(tw)
    body = '{"messages":[' + ",".join(['{"role":"user"}'] * 1001) + "]}"
    with Collector(tw) as collector:
        for encoding in ("utf-8", "utf-16"):
            answer = collector.post(token, body.encode(encoding),
                                    "/v1/ingest/openai-chat?receipt=1")
            assert "at most 1000 records" in answer.json["message"]
