"""`history`, and the warning about keys that others can read."""
from harness import notes


def test_history_says_who_did_what(tw):
    tw.add(*notes(1))
    tw("sender", "add", "box", "--env", "prod")
    tw("key", "rotate")
    tw("export", "-o", "out.csv")
    tw("retention", "set", "--keep", "400d", "--keep", "dev=200d", "--reason", "rule\x1b[2J 7")
    rows = tw("history", "--json").rows
    assert [row["kind"] for row in rows] == [
        "genesis", "sender", "import", "sender", "handover", "export", "retention"]
    assert rows[3]["fields"]["env"] == "prod" and len(rows[-1]["fields"]["keep"].split("\n")) == 2
    text = tw("history").out
    assert len(text.splitlines()) == len(rows) and "reason rule\\x1b[2J 7, by " in text
    assert rows[3]["fields"]["token"] not in text
    assert tw("history", "--kind", "export,handover", "--json").rows == rows[4:6]
    assert tw("history", "--from", rows[5]["time"], "--to", rows[5]["time"],
              "--json").rows == rows[5:6]
    assert "no kind" in tw("history", "--kind", "exports", status=2).err


def test_keys_that_others_can_read_are_warned_of(tw):
    assert "WARNING" not in tw.add(*notes(1)).err
    (tw.log / "keys/epoch.key").chmod(0o640)
    assert "epoch.key is open to other accounts (mode 640)" in tw.add(*notes(2)).err
    (tw.log / "keys/epoch.key").chmod(0o600)
    (tw.log / "keys/authority.key").rename(tw.dir / "a.key")
    (tw.dir / "a.key").chmod(0o644)
    assert "chmod go= a.key" in tw("hold", "--all", "--reason", "r", "--authority", "a.key").err
