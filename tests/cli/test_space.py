"""The log's files give back the room that they no longer need."""
import contextlib
import sqlite3

from collecting import Collector, add_sender
from harness import lines


def free_pages(tw):
    return tw.sql("PRAGMA freelist_count")[0][0]


def event(size):
    return lines({"session": "s", "kind": "note", "text": "x" * size})


def test_a_stopped_collector_and_an_import_leave_no_free_pages(tw):
    token = add_sender(tw)
    with Collector(tw) as collector:
        assert collector.post(token, event(200_000)).status == 200
    assert free_pages(tw) == 0
    with Collector(tw) as collector:
        assert collector.post(token, event(200_000)).status == 200
        tw("import", tw.file("more.jsonl", event(1)))
        assert free_pages(tw) == 0


def test_a_wal_that_a_reader_made_grow_shrinks_again(tw):
    token = add_sender(tw)
    wal = tw.log / "log.db-wal"
    with Collector(tw) as collector:
        with contextlib.closing(sqlite3.connect(tw.log / "log.db")) as reader:
            reader.execute("BEGIN").execute("SELECT * FROM head").fetchall()
            while wal.stat().st_size <= 2 ** 24:
                assert collector.post(token, event(700_000)).status == 200
        for _ in range(3):
            assert collector.post(token, event(1)).status == 200
        assert wal.stat().st_size <= 2 ** 24
