"""What an erasure leaves for those who read the log afterwards."""
import getpass

from harness import notes


def erase(tw, *words):
    tw("erase", *words, "--reason", "asked", "--yes")


def test_who_exported_stays_on_record_and_the_query_goes(tw):
    tw.add(*notes(2, "ada-lovelace"))
    tw("export", "--session", "ada-lovelace", "-o", "out.csv")
    [before] = tw("export", "--list", "--json").rows
    kept = {key: before[key] for key in ("record", "time", "format", "by")}
    for reference in ("ada-lovelace:1", "ada-lovelace"):
        erase(tw, "--session", reference)
        assert tw("export", "--list", "--json").rows == [{**kept, "erased": True}]
    assert f"csv of (erased), by {before['by']}" in tw("export", "--list").out
    assert tw.verify()["status"] == "intact"


def test_the_exporter_can_be_erased_too(tw):
    tw.add(*notes(1))
    tw("export", "-o", "out.csv")
    erase(tw, "--text", f"by {getpass.getuser()}")
    [after] = tw("export", "--list", "--json").rows
    assert after["erased"] and "by" not in after


def test_an_erased_session_has_no_sandbox_and_gives_the_others_none(tw):
    tw.add(*notes(2, "gone"), *notes(1, "kept"))
    erase(tw, "--session", "gone")
    rows = [line.split() for line in tw("sessions").out.splitlines()[1:]]
    assert [row[1] for row in rows] == ["(erased)", "kept"]
    heading = tw("show", rows[0][0]).out
    assert "sandbox" not in heading and ", 2 erased" in heading


def test_a_partner_that_may_be_absent_is_not_called_missing(tw):
    tw.add(*({"session": "s", "kind": f"tool_{kind}", "call": call} for kind, call in [
        ("call", "a"), ("result", "a"), ("call", "b"), ("result", "b"), ("call", "c")]))
    tw("export", "--withhold", "s:2", "-o", "out.bundle")
    assert "[result may be withheld]" in tw("show", "out.bundle").out
    erase(tw, "--session", "s:2")
    erase(tw, "--session", "s:3")
    rows = tw("show", "s", "--brief").out.splitlines()[-5:]
    assert "[result may be erased]" in rows[0] and "[call may be erased]" in rows[3]
    assert "[no result]" in rows[4]
