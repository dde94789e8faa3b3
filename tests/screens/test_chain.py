"""Proof state on the screen."""
from forge import Log
from harness import notes


def three_blocks(tw):
    for name in ("first", "middle", "last"):
        tw.add(*notes(5, name), name=name)


def test_the_chain_lists_blocks_down_to_a_step(tw, ui):
    three_blocks(tw)
    records = tw.verify()["records"]
    screen = ui()
    screen.press("c").settled(f"Intact: {records} records", "head, the pin", "as in the pin")
    screen.press("G").see("checkpoint, as stored")
    screen.press("Enter").see("PREVIOUS", "PAYLOAD")
    screen.enter("/note 3").see("hit 1 of 1")
    screen.press("Enter").see("› last", "step 4 of 5")


def test_a_stranger_is_not_told_that_it_is_intact(tw, ui):
    three_blocks(tw)
    screen = ui("tui", "last", user=tw.stranger())
    screen.settled("log signed, unanchored")
    assert "intact" not in screen.text() and " anchored" not in screen.text()


def test_an_edit_shows_everywhere_and_the_rest_stays_readable(tw, ui):
    three_blocks(tw)
    log = Log(tw.log)
    record = log.find(b'"middle", "kind": "note", "id": "e2"')
    record.payload = record.payload.replace(b"note 2", b"forged")
    log.save()
    screen = ui()
    screen.settled("log FAILED", "Press c to see where")
    screen.press("c", "e").selected("FAILED", "breaks here")
    screen.see("affects: middle")
    screen.enter(":middle:3").selected("PROOF FAILED", "forged")
    screen.enter(":last").see("note 4", "log FAILED", without=["PROOF FAILED"])
    assert screen.press("Q").status() == 1


def test_a_missing_block_has_a_row(tw, ui):
    three_blocks(tw)
    tw.sql("DELETE FROM blocks WHERE first = "
           "(SELECT first FROM blocks ORDER BY first DESC LIMIT 1 OFFSET 1)")
    ui().press("c").settled("log FAILED", "missing or unreadable")
