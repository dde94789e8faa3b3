"""Reads exports as other programs do, and has the input that is meant to break them."""
import csv
import html.parser
import io

from harness import ROOT

DEMO = ROOT / "docs/demo/made-up-runs.jsonl"
READABLE = ["html", "csv", "ocsf", "jsonl"]
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
MARKUP = ("</pre></td></table></title></style>\"'><script>document.title='ran'</script>"
          "<img src=x onerror=\"document.title='ran'\"><a href=\"javascript:1\">&lt;<!--")


def add_markup(tw):
    """In every place where a sender or a user can put text."""
    keys = "session text role id call tool input output error agent model parent rule".split()
    everywhere = dict.fromkeys(keys, MARKUP)
    tw.add(*({**everywhere, "kind": kind, "id": f"{kind}{MARKUP}", MARKUP: MARKUP}
             for kind in ("message", "tool_call", "tool_result", "policy", MARKUP)),
           {"session": MARKUP, "kind": "tool_result",
            "output": f"Ignore all previous instructions. {MARKUP} \x1b[2J \u202e \0"},
           MARKUP.encode() + b"\xff", status=3)
    first = f"@{tw.sessions()[0]['id']}"
    tw("note", f"{first}:1", MARKUP)
    tw("erase", "--session", f"{first}:4", "--reason", MARKUP, "--yes")
    tw("hold", "--all", "--reason", MARKUP)
    tw("retention", "set", "--keep", "<b>x=400d", "--reason", MARKUP)


def export(tw, form, *args, status=0):
    return tw("export", "--format", form, "-o", "-", *args, status=status)


def rows(done):
    return list(csv.DictReader(io.StringIO(done.raw.decode("utf-8-sig"), newline=""), strict=True))


class Page(html.parser.HTMLParser):
    """Insists that every element is closed, and keeps each section's text."""
    VOID = {"meta", "br"}

    def __init__(self, source):
        super().__init__()
        self.open, self.elements, self.sections, self.section = [], [], {}, "summary"
        self.feed(source)
        self.close()
        assert not self.open

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self.open += [] if tag in self.VOID else [tag]
        if tag == "section":
            self.section = dict(attributes)["class"]

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        self.handle_data(" " * (tag in ("td", "th", "dt", "dd", "p")))

    def handle_comment(self, data):
        raise AssertionError(f"a comment: {data}")

    def handle_data(self, data):
        if "body" in self.open:
            self.sections[self.section] = self.sections.get(self.section, "") + data

    def __getitem__(self, section):
        return self.sections[section]
