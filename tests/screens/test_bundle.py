"""A bundle in the terminal UI."""
from harness import ROOT

BUNDLE = ROOT / "tests/samples/bundle-1/signed.bundle"


def test_it_opens_as_a_log_does(ui):
    terminal = ui("tui", BUNDLE)
    assert "FAILED" not in terminal.settled("case", "unanchored")
    terminal.press("Enter").see("List the orders.", "erased", "withheld")
    terminal.press("Q")
    assert terminal.status() == 0


def test_replay_plays_its_only_session(ui):
    ui("replay", BUNDLE).see("List the orders.")
