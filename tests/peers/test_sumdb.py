"""Go's checksum database code accepts our checkpoints and proofs, and refuses altered ones."""
import base64
import os
import subprocess

from forge import b64
from harness import BUILD, ROOT, notes
from witnessing import Witness, checkpoint_file, policy


def alterations(text):
    """One change to each line but the title and the signatures of keys that Go is not given."""
    lines = text.split("\n")
    identity = next(at for at, line in enumerate(lines) if line.startswith("—"))
    for at, line in enumerate(lines[:identity + 1]):
        *words, last = line.split(" ")
        if not line or "@v1" in line:
            continue
        if last.isdigit():
            last = str(int(last) + 1)
        elif last == "example.com/log":
            last += "x"
        else:
            data = bytearray(base64.b64decode(last))
            data[20] ^= 1
            last = b64(data)
        yield "\n".join(lines[:at] + [" ".join([*words, last])] + lines[at + 1:])


def test_sumdb_agrees(tw):
    program = tw.dir / "sumdb_check"
    subprocess.run(["go", "build", "-o", program, ROOT / "tests/peers/sumdb_check.go"], check=True,
                   env={"PATH": os.environ["PATH"], "GO111MODULE": "off", "CGO_ENABLED": "0",
                        "GOPATH": "/usr/share/gocode", "GOCACHE": BUILD.resolve() / "go-cache"})
    tw("init", "--origin", "example.com/log")
    key = tw("trust", "--json").rows[0]["identity"]
    checkpoints = [checkpoint_file(tw, "genesis")]
    for count in (1, 2, 5, 11):
        tw.add(*notes(count, f"s{count}"))
        checkpoints.append(checkpoint_file(tw, f"after {count}"))
        tw("key", "rotate")
    with Witness(tw) as witness:
        tw("witness", "submit", "--policy", policy(tw, witness))
    good = [path.read_text() for path in checkpoints]
    good += [tw("prove", "--record", str(seq)).out for seq in range(tw.verify()["records"])]
    assert "\n— w " in good[-1]
    good += [tw("prove", "--since", older, "--checkpoint", newer).out
             for at, older in enumerate(checkpoints) for newer in checkpoints[at + 1:]]
    bad = [altered for text in good for altered in alterations(text)]
    files = [tw.file(f"cases/{at}", text) for at, text in enumerate(good + bad)]
    said = subprocess.run([program, key, *files], check=True, capture_output=True, text=True)
    verdicts = [line.split(":")[0] for line in said.stdout.splitlines()]
    assert verdicts == ["ok"] * len(good) + ["refused"] * len(bad) and len(bad) > 400
