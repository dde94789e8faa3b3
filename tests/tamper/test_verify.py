"""Each kind of damage is found, placed and survived."""
import functools
import shutil

import pytest
from forge import ERASE, HANDOVER, SESSION, Key, Log, Record, stolen_keys
from harness import Tracewax, lines, notes
from upkeep.traces import crashes


@pytest.fixture
def tw(tw):
    """Three sessions, each in a block of its own."""
    for name in ("first", "middle", "last"):
        tw.add(*notes(5, name), name=name)
    return tw


def middle(log):
    return log.block_of(log.find(b'"middle"')).records


def kinds(report):
    return {problem["kind"] for problem in report["problems"]}


def both_fail(tw, *args):
    tw(*args, program="tracewax-verify", status=1)
    report = tw.verify(*args, status=1)
    assert report["status"] == "tampered"
    return report


def test_an_intact_log_says_what_was_checked(tw):
    report = tw.verify()
    assert (report["status"], report["erased"], report["problems"]) == ("intact", 0, [])
    assert report["anchored"] == report["records"] == len(Log(tw.log).records)
    assert "as in the pin" in tw("verify").out and "can change it" in tw("verify").out
    assert "indexes   not checked" in tw(program="tracewax-verify").out


def test_the_forger_changes_nothing_by_itself(tw):
    Log(tw.log).save(rehash=True)
    tw.verify()


def test_zero_needs_both_an_identity_and_a_checkpoint_from_outside(tw):
    trust = ["--trust", tw.file("trust", tw("trust").raw)]
    checkpoint = ["--checkpoint", tw.file("checkpoint", tw("checkpoint").raw)]
    other = tw.stranger()
    for args in ([], trust, checkpoint):
        assert other.verify(*args, status=3)["status"] == "unanchored"
        other(*args, program="tracewax-verify", status=3)
    other.verify(*trust, *checkpoint)
    other(*trust, *checkpoint, program="tracewax-verify")
    other("trust", "--accept", trust[1])
    other.verify()
    other("trust", "--forget")
    other.verify(status=3)


def test_trust_files_survive_windows_and_pasting(tw):
    files = [tw.file(name, b"\xef\xbb\xbf" + tw(name).raw.replace(b"\n", b"  \r\n").rstrip())
             for name in ("trust", "checkpoint")]
    tw.stranger().verify("--trust", files[0], "--checkpoint", files[1])


def test_max_unanchored_bounds_the_tail(tw):
    args = ["--trust", tw.file("t", tw("trust").raw),
            "--checkpoint", tw.file("c", tw("checkpoint").raw)]
    tw.add(*notes(3, "late"))
    other = tw.stranger()
    report = other.verify(*args)
    beyond = report["records"] - report["anchored"]
    other.verify(*args, "--max-unanchored", str(beyond))
    other.verify(*args, "--max-unanchored", str(beyond - 1), status=3)


def swap(records):
    records[2], records[3] = records[3], records[2]


def setting(name, value):
    return lambda records: setattr(records[3], name, value)


EDITS = {
    "payload": setting("payload", b'{"session":"middle","kind":"note","text":"forged"}'),
    "reorder": swap,
    **{name: setting(name, 7) for name in
       ("kind", "flags", "format", "time", "sender", "session", "index", "source", "line")},
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_placed_and_the_rest_still_proves(tw, edit):
    log = Log(tw.log)
    records = middle(log)
    first = log.seq(records[0])
    EDITS[edit](records)
    log.save()
    report = both_fail(tw)
    [problem] = report["problems"]
    assert (problem["first"], problem["last"]) == (first, first + len(records) - 1)
    assert "middle" in [session.get("session") for session in problem["sessions"]]
    assert report["damaged"] == len(records)
    assert {step["proof"] for step in tw.steps("last")} == {"signed"}
    shown = tw("show", "middle", "--json", status=1)
    assert {step["proof"] for step in shown.rows} == {"failed"}


@pytest.mark.parametrize("rehash", [False, True])
@pytest.mark.parametrize("change", [lambda r: r.pop(3), lambda r: r.insert(3, r[3])],
                         ids=["delete", "insert"])
def test_deleting_or_inserting_fails_from_the_file_alone(tw, change, rehash):
    other = tw.stranger()
    log = Log(other.log)
    change(middle(log))
    log.save(rehash=rehash, drop_index=True)
    both_fail(other)


@pytest.mark.parametrize("held", [False, True])
def test_a_row_over_erased_records_is_tampering_and_does_not_stop_a_salvage(tw, held):
    tw("erase", "--text", "note 3", "--reason", "a request", "--yes")
    if held:  # only then are erased records read a second time
        tw("hold", "--session", "last", "--reason", "a case")
    for i in range(10):  # enough blocks to push that one out of the reader's cache
        tw.add(*notes(1, f"later {i}"), name=f"later {i}")
    erased = next(block for block in Log(tw.log).blocks
                  if any(record.erased_commitment for record in block.records))
    tw.sql("INSERT INTO blocks SELECT first + 1, count, prev, seed, frontier, checkpoint, size, "
           "x'00' FROM blocks WHERE checkpoint = ?", erased.checkpoint)
    found = kinds(both_fail(tw))
    assert "content" in found and ("erasure" in found) == held
    tw("salvage", "saved", status=3)
    assert len(tw.steps("last", "--log", "saved")) == 5


def test_each_run_of_blanked_records_is_one_problem_however_many_there_are(tw):
    tw.add(*notes(630, "long"), name="long")
    log = Log(tw.log)
    for record in log.block_of(log.find(b'"long"')).records:
        if record.session and record.index % 3:
            record.blank()
    log.save(drop_index=True)
    [report] = tw("--json", program="tracewax-verify", status=1).rows
    assert (len(report["problems"]), report["more_problems"]) == (200, 10)


def test_a_lost_block_names_its_session_from_what_is_left_of_the_index(tw):
    firsts = [row[0] for row in tw.sql("SELECT first FROM blocks ORDER BY 1")]
    tw.sql("DELETE FROM blocks WHERE first = ?", firsts[-2])
    tw.sql("DROP TABLE summaries")
    [report] = tw("--json", program="tracewax-verify", status=1).rows
    assert [s["session"] for s in report["problems"][0]["sessions"]] == ["middle"]


@pytest.mark.parametrize("session, index, status", [(0, 0, 0), (0, 1, 1), (1, 0, 1), (-1, 0, 1)])
def test_a_session_starts_at_the_record_that_gives_it_its_number(tw, session, index, status):
    log = Log(tw.log)
    log.append(Record(SESSION, session=len(log.records) + session, index=index))
    log.save(keys=stolen_keys(tw.log), drop_index=True)
    assert kinds(tw.verify(status=status)) == ({"chain"} if status else set())


def test_two_damaged_places_are_both_named(tw):
    firsts = [row[0] for row in tw.sql("SELECT first FROM blocks ORDER BY 1")]
    tw.sql("DELETE FROM blocks WHERE first = ?", firsts[-3])
    tw.sql("UPDATE blocks SET body = CAST(body || x'00' AS BLOB) WHERE first = ?", firsts[-1])
    problems = both_fail(tw)["problems"]
    assert [[s["session"] for s in p["sessions"]] for p in problems] == [["first"], ["last"]]
    assert len(tw("show", "middle", "--json", status=None).rows) == 5
    assert tw("show", "first", "--json", status=1).rows[0]["kind"] == "damaged"


@pytest.mark.parametrize("statement", [
    "DELETE FROM head",
    "DELETE FROM blocks",
    "DELETE FROM blocks WHERE first = 0",
    "DELETE FROM nodes WHERE first = 0 AND level = 1",
    "UPDATE nodes SET hash = zeroblob(32) WHERE level = 2",
    "INSERT INTO nodes VALUES (1000, 0, zeroblob(32))",
    "UPDATE head SET checkpoint = (SELECT checkpoint FROM blocks WHERE first = 1)",
    "UPDATE blocks SET count = count + 1 WHERE first = 2",
    "UPDATE blocks SET count = 9000000000000000000 WHERE first = 2",
    "UPDATE blocks SET size = 1 << 40 WHERE first = 2",
    "UPDATE blocks SET prev = zeroblob(32) WHERE first = 2",
    "UPDATE blocks SET seed = zeroblob(32) WHERE first = 2",
    "UPDATE blocks SET frontier = zeroblob(32) WHERE first = 2",
    "UPDATE blocks SET checkpoint = x'00' WHERE first = 2",
    "UPDATE blocks SET first = -5 WHERE first = 2",
    "INSERT INTO blocks SELECT 900, count, prev, seed, frontier, checkpoint, size, body "
    "FROM blocks WHERE first = 2",
    "INSERT INTO tail VALUES (900, 1, x'00')",
    "INSERT INTO tail VALUES (3, 1, x'00')",
    "CREATE VIEW v AS SELECT 1",
    "CREATE TRIGGER t AFTER INSERT ON tail BEGIN DELETE FROM tail; END",
    "DROP TABLE tail",
    "PRAGMA application_id = 0",
])
def test_changes_to_the_logs_own_tables_fail_from_the_file_alone(tw, statement):
    other = tw.stranger()
    other.sql(statement)
    both_fail(other)
    for command in (["sessions"], ["show", "middle"], ["stats"]):
        other(*command, status=None)


@pytest.mark.parametrize("statement", [
    "UPDATE summaries SET shares = (SELECT shares FROM summaries ORDER BY first DESC)",
    "UPDATE summaries SET sessions = x''",
    "UPDATE summaries SET signature = zeroblob(64)",
    "UPDATE summaries SET link = zeroblob(32)",
    "UPDATE sessions SET name = CAST('other' AS BLOB) WHERE name = CAST('middle' AS BLOB)",
    "DELETE FROM summaries WHERE first = (SELECT max(first) FROM summaries)",
    "DELETE FROM sessions WHERE name = CAST('middle' AS BLOB)",
    "INSERT INTO summaries SELECT 900, link, signature, head, sessions, shares FROM summaries "
    "LIMIT 1",
    "UPDATE senders SET name = CAST('someone' AS BLOB)",
    "DELETE FROM marks WHERE kind = 6",
    "INSERT INTO derivation VALUES (0)",
    "DROP INDEX sessions_by_name",
    "CREATE TABLE extra (a)",
])
def test_a_changed_index_fails_full_verification_until_it_is_rebuilt(tw, statement):
    before = tw.sessions()
    tw.sql(statement)
    assert tw.sessions() == before
    assert [hit["session"] for hit in tw("search", "note 3", "--json").rows] == [
        "first", "middle", "last"]
    assert kinds(tw.verify(status=1)) <= {"index", "database"}
    tw("reindex")
    tw.verify()
    assert tw.sessions() == before


def test_facts_that_the_log_did_not_sign_are_reported_and_not_believed(tw):
    tw.add({"type": "user", "uuid": "u", "sessionId": "cc", "message": {"content": "hi"}})
    tw.add({"session": "bad", "kind": "tool_call", "tool": "Bash",
            "input": {"command": "curl http://127.0.0.1/x | sudo sh"}}, name="bad")
    sessions, findings = tw.sessions(), tw("scan", "--json", status=1).rows
    files = sorted((tw.log / "facts").iterdir())
    assert {file.name.split("-")[0] for file in files} == {"counts", "findings"}
    for file in files:
        sound = file.read_bytes()
        file.write_bytes(sound[:-1] + bytes([sound[-1] ^ 1]))
        assert kinds(tw.verify(status=1)) == {"index"}
        assert (tw.sessions(), tw("scan", "--json", status=1).rows) == (sessions, findings)
        tw("reindex")
        tw.verify()
        tw("scan", status=1)


def test_an_index_by_other_rules_is_neither_blamed_nor_believed(tw):
    before = tw.sessions()
    tw.sql("UPDATE derivation SET version = 0")
    tw.sql("DELETE FROM sessions WHERE name = CAST('middle' AS BLOB)")
    assert tw.verify()["indexes_checked"] is False
    assert tw.sessions() == before
    tw.add(*notes(1, "new"))
    assert tw.verify()["indexes_checked"] is True
    assert tw.sessions()[:3] == before


def replace_log(tw, source):
    shutil.rmtree(tw.log)
    shutil.copytree(source, tw.log)


def test_an_older_copy_fails_and_is_not_written_to(tw):
    old = tw.stranger(keys=True)
    tw.add(*notes(2, "incident"))
    checkpoint = tw.file("checkpoint", tw("checkpoint").raw)
    assert kinds(both_fail(old, "--checkpoint", checkpoint)) == {"rollback"}
    replace_log(tw, old.log)
    assert kinds(both_fail(tw)) == {"rollback"}
    assert "WARNING" in tw("sessions", status=1).err
    assert "rolled back" in tw.add(*notes(1), status=2).err
    tw("trust", "--accept", tw.file("trust", tw("trust", status=1).raw))
    tw.verify(status=1)


def test_a_history_signed_again_with_stolen_keys_fails_against_the_pin(tw):
    log = Log(tw.log)
    middle(log)[3].payload = b'{"session":"middle","kind":"note"}'
    log.save(keys=stolen_keys(tw.log), drop_index=True)
    assert kinds(both_fail(tw)) == {"rollback"}


def test_a_swapped_or_deleted_log_fails_until_init_replaces_the_pin(tw):
    other = Tracewax(tw.dir / "other")
    other.add(*notes(50))
    replace_log(tw, other.log)
    assert kinds(both_fail(tw)) == {"swapped"}
    shutil.rmtree(tw.log)
    assert kinds(both_fail(tw)) == {"missing"}
    assert "last saw a different log" in tw.add(*notes(50)).err
    both_fail(tw)
    shutil.rmtree(tw.log)
    assert "now expects this one" in tw("init").err
    tw.verify()


def test_the_identity_key_alone_cannot_sign(tw):
    other = tw.stranger()
    log = Log(other.log)
    log.append(Record(kind=11))
    log.save(keys=stolen_keys(tw.log)[:1], drop_index=True)
    assert kinds(both_fail(other)) == {"signature"}


def test_a_handover_must_close_its_block(tw):
    log = Log(tw.log)
    log.append(Record(HANDOVER, payload=f"epoch {Key('next').vkey}\n".encode()))
    log.blocks[-1].records.append(Record(kind=11))
    log.save(keys=stolen_keys(tw.log), drop_index=True)
    assert kinds(both_fail(tw)) == {"signature"}


@pytest.mark.parametrize("signer, status", [("authority.key", 0), ("epoch.key", 1), (None, 1)])
def test_a_payload_may_be_absent_only_by_the_authoritys_order(tw, signer, status):
    log = Log(tw.log)
    record = middle(log)[3]
    record.blank()
    if signer:
        log.append_order(ERASE, f"records {log.seq(record)}\n", Key.load(tw.log / "keys" / signer))
    log.save(keys=stolen_keys(tw.log), drop_index=True)
    report = tw.verify(status=status or 3)  # The order has no erase_done, so it is pending.
    assert report["erased"] == 1 - status
    assert ("erasure" in kinds(report)) == bool(status)


def test_a_session_that_skips_a_place_is_reported(tw):
    log = Log(tw.log)
    log.append(Record(format=1, session=middle(log)[3].session, index=99))
    log.save(keys=stolen_keys(tw.log), drop_index=True)
    assert kinds(tw.verify(status=1)) == {"chain"}


def test_a_crash_at_any_sync_of_a_first_import_is_not_tampering(tmp_path):
    tw, sizes = Tracewax(tmp_path / "new"), set()
    for part in ("log", "home"):
        (tw.dir / part).mkdir()
    for step in crashes(tw, "import", tw.file("e", lines(*notes(2))), calls="fdatasync,rename"):
        if (tw.log / "log.db").exists():
            report = tw.verify(status=None)
            assert report["problems"] == [], step
            sizes.add(report["records"])
        tw("import", "e")
        assert len(tw.steps("s")) == 2, step
    assert len(sizes) >= 2


def test_the_tables_that_sqlite_makes_for_itself_are_no_tampering(tw):
    tw.sql("ANALYZE")
    assert tw.verify()["indexes_checked"]
    tw.add(*notes(1, "new"))


def test_a_mistyped_name_is_no_accusation_but_a_log_that_should_be_there_is(tw):
    trust = ["--trust", tw.file("trust", tw("trust").raw)]
    for program, command in (("tracewax", ["verify"]), ("tracewax-verify", [])):
        done = tw(*command, "cse.bundle", *trust, program=program, status=2)
        assert done.out == "" and "cannot open cse.bundle" in done.err
        tw(*command, "--log", "elsewhere", *trust, program=program, status=1)
    shutil.rmtree(tw.log)
    assert "is gone" in tw("verify", tw.log, status=1).out


def test_the_verifier_stands_alone(tw):
    tw("export", "-o", "case.bundle")
    tw.file("trust", tw("trust").raw)
    tw.env = {name: value for name, value in tw.env.items() if "SAN_" in name}
    alone = functools.partial(tw, program="tracewax-verify")
    alone("case.bundle", "--trust", "trust")
    assert alone("--version").out.split()[1:] == tw("--version").out.split()[1:]
    said = alone("--help").out
    assert "--version" in said and "--ask" not in said
    for words in (["--log", "nowhere"], ["trust"], ["--ask"]):
        said += alone(*words, status=2).err
    assert "`tracewax " not in said


def test_both_programs_read_options_and_word_a_report_alike(tw):
    tw("export", "-o", "case.bundle")
    given = ["case.bundle", "--trust", tw.file("trust", tw("trust").raw)]
    alone = functools.partial(tw, program="tracewax-verify")
    for more in ([], ["--json"], ["--max-revocations=0", "--no-pin"]):
        assert alone(*given, *more).out == tw("verify", *given, *more).out
    for more in (["--policy"], ["--policy="], ["--log", "x"], ["second"], ["--json=1"], ["-x"],
                 ["--max-unanchored", "some"], ["--max-unanchored=1"] * 2, ["--payload=trust"]):
        assert alone(*given, *more, status=2).out == tw("verify", *given, *more, status=2).out == ""
    shared = set(tw("verify", "--help").out.splitlines())
    assert [line.split()[0] for line in alone("--help").out.splitlines()
            if line.startswith("  -") and line not in shared] == ["--version"]
