"""Verifying several logs as one fleet."""
import shutil

import pytest
from forge import Log, Record, stolen_keys
from harness import Tracewax, notes


@pytest.fixture
def fleet(tw):
    members = [Tracewax(tw.dir, tw.dir / name) for name in "abc"]
    for member in members:
        member.add(*notes(2))
        tw.file(member.log.name + ".trust", member("trust").raw)
        tw.file(member.log.name + ".checkpoint", member("checkpoint").raw)
    return members


def each(option, names, ending=""):
    return [word for name in names for word in (option, name + ending)]


def verify(tw, *words, status):
    *logs, whole = tw("verify", "--json", *words, status=status).rows
    return {row["log"]: row["status"] for row in logs}, whole


def test_each_log_is_checked_against_its_own_files(tw, fleet):
    files = [*each("--trust", "cab", ".trust"), *each("--checkpoint", "ab", ".checkpoint")]
    logs, whole = verify(tw, *each("--log", "abc"), "--no-pin", *files, status=3)
    assert logs == {"a": "intact", "b": "intact", "c": "unanchored"}
    assert whole["records"] == 3 * fleet[0].verify()["records"]
    assert "The fleet: Intact" in tw("verify", *each("--log", "abc")).out


def test_one_tampered_log_fails_the_fleet_and_the_rest_are_still_checked(tw, fleet):
    fleet[0].sql("DELETE FROM blocks WHERE first > 0")
    logs, whole = verify(tw, *each("--log", "abc"), status=1)
    assert (logs, whole["status"]) == ({"a": "tampered", "b": "intact", "c": "intact"}, "tampered")


def test_a_log_that_is_gone_left_out_or_doubled_is_noticed(tw, fleet):
    def problem(*words):
        return verify(tw, *words, status=1)[1]["problems"][0]["text"]

    assert "c.trust" in problem(*each("--log", "ab"), *each("--trust", "abc", ".trust"))
    shutil.rmtree(fleet[2].log)
    assert "no log in c" in problem(*each("--log", "abc"), "--no-pin")
    shutil.copytree(fleet[0].log, fleet[2].log)
    assert "both claim" in problem(*each("--log", "abc"), "--no-pin")


def test_a_partition_that_no_log_keeps_is_noticed(tw, fleet):
    for number, member in enumerate(fleet, 1):
        log = Log(member.log)
        log.append(Record(kind=8, payload=b"partition %d\npartitions 3\n" % number))
        log.save(rehash=True, keys=stolen_keys(member.log), drop_index=True)
    assert verify(tw, *each("--log", "abc"), status=0)[1]["partitions"] == 3
    assert "keeps partition 2\n" in tw("verify", *each("--log", "ac"), status=1).out
