"""The UI's limits, at the limit and just past it."""
import pytest
from investigate.runs import reply, run, user


@pytest.mark.parametrize("count, note", [(1000, False), (1001, True)])
def test_the_context_panel_shows_1000_messages(tw, ui, count, note):
    tw.add(*run("s", *[user(f"said {number}") for number in range(count)], reply("done")))
    screen = ui("replay", f"s:{count + 1}", size=(100, 40))
    screen.settled("[step ")
    screen.press("v").see("[new ")
    screen.press("v").see("[context ", f"message {1 + note} (new): ")
    assert ("prints the first 1 too" in screen.text()) == note
