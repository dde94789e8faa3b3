"""Whatever a release offered to programs is still there. See tests/samples/README.md."""
import json
import os
import re
import subprocess

from harness import BUILD, ROOT

RELEASED = ROOT / "tests/samples/interface-1.json"
INCIDENT = "upgrade-fetchkit"
QUESTIONS = [
    ["import", ROOT / "docs/demo/made-up-runs.jsonl"], ["sessions"], ["show", INCIDENT], ["stats"],
    ["search", "stats-cdn"], ["scan"], ["origin", INCIDENT + ":20"], ["verify"],
    ["replay", INCIDENT, "--step", "24", "--context"], ["diff", INCIDENT, "summarise-guide"],
    ["sender", "list"], ["hold"], ["retention"], ["erase", "--list"], ["export", "--list"],
    ["history"]]


def shapes(value, path=""):
    """Each key with its type, such as ".problems[].kind str"."""
    if isinstance(value, dict) and not path.endswith(("input", "output")):
        return {shape for key in value for shape in shapes(value[key], f"{path}.{key}")}
    if isinstance(value, list) and value:
        return {shape for item in value for shape in shapes(item, path + "[]")}
    return set() if value is None else {f"{path} {type(value).__name__}"}


def interface(tw):
    offered = {}
    for command in re.findall(r"^  ([a-z]+)  ", tw("--help").out, re.M):
        offered[f"{command} flags"] = re.findall(r"^  (?:-\w, )?(--[\w-]+)",
                                                 tw(command, "--help").out, re.M)
    tw.add({"session": "gone", "kind": "note"})
    tw("sender", "add", "box")
    tw("erase", "--session", "gone", "--reason", "a test", "--yes")
    tw("hold", "--all", "--reason", "a test")
    tw("retention", "set", "--keep", "400d", "--reason", "a test")
    tw("export", "-o", "all.bundle")
    for words in [*QUESTIONS, ["verify", "all.bundle"]]:
        rows = tw(*words, "--json", status=None).rows
        assert rows, words
        offered.setdefault(f"{words[0]} keys", []).extend(set().union(*map(shapes, rows)))
    symbols = subprocess.check_output(["nm", "-g", "--defined-only", BUILD / "libtracewax.a"])
    offered["library"] = re.findall(r" T (\w+)", symbols.decode())
    return {name: sorted(set(items)) for name, items in offered.items()}


def test_nothing_that_was_released_is_gone(tw):
    now = interface(tw)
    if os.environ.get("TRACEWAX_RECORD_INTERFACE"):
        lines = (f" {json.dumps(name)}: {json.dumps(items)}" for name, items in now.items())
        with open(os.environ["TRACEWAX_RECORD_INTERFACE"], "w") as out:
            out.write("{\n" + ",\n".join(lines) + "\n}\n")
    assert [(name, item) for name, items in json.loads(RELEASED.read_text()).items()
            for item in items if item not in now.get(name, [])] == []
