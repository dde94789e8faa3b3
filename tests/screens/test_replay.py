"""Replay on a terminal."""


def test_it_steps_both_ways_and_hides_what_has_not_happened(demo, ui):
    screen = ui("replay", "upgrade-fetchkit", "--step", "28")
    text = screen.settled("paused", "step 28 of 31", "pytest -q")
    assert "84 passed" not in text and "12.9s" not in text
    screen.press("l").see("step 29 of 31", "84 passed")
    screen.press("h", "h").see("step 27 of 31", without=["pytest -q"])
    assert screen.press("q").status() == 0


def test_it_plays_pauses_and_changes_speed(demo, ui):
    screen = ui("replay", "write-changelog")
    screen.press("<", "<", "<", "Space").see("playing 0.125x")
    screen.press("Space").see("paused")
    screen.press(*">" * 12).see("64x")
    screen.press("Space").see("ended", "step 10 of 10")


def test_it_starts_from_the_timeline_and_returns_there(demo, ui):
    screen = ui("tui", "upgrade-fetchkit:12")
    screen.press("R", "l", "l").see("› replay", "step 14 of 31")
    screen.press("q").see("step 12 of 31", without=["› replay"])
