"""Nothing can be changed in a bundle, dropped from it, added to it or reordered unnoticed."""
import subprocess

import pytest
from export import bundles
from forge import HANDOVER, Log, stolen_keys
from harness import BUILD, ROOT

SAMPLE = ROOT / "tests/samples/bundle-1"


def problem(tw, data, status=1):
    tw.file("forged.bundle", data)
    report = tw("forged.bundle", "--trust", "trust", "--json", program="tracewax-verify",
                status=status).rows[0]
    assert (report["status"] == "tampered") == ("bundle" not in report) == bool(status)
    return status and report["problems"][0]["text"]


def made(tw, *args, status=0):
    return bundles.split(tw("export", "--format", "bundle", "--session", "case", "-o", "-", *args,
                            status=status).raw)


def of_the_session(items):
    return [item for item in items if item.shown and item.session]


@pytest.mark.parametrize("name", ["signed", "unsigned"])
def test_every_changed_or_dropped_byte_is_caught(tw, name):
    bundle = SAMPLE / f"{name}.bundle"
    done = subprocess.run([BUILD / "tests/tools/mangle_bundle", bundle, SAMPLE / "log.trust",
                           tw.dir / "scratch", name], env=tw.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > bundle.stat().st_size


@pytest.mark.parametrize("strict", [[], ["--strict"]])
def test_every_item_dropped_repeated_or_moved_is_caught(case, strict):
    items = made(case, *strict)[:-1]
    problem(case, bundles.join(items), status=0)
    for at, item in enumerate(items):
        before, after = items[:at], items[at + 1:]
        assert problem(case, bundles.join(before + after))
        assert problem(case, bundles.join(before + [item, item] + after))
        assert not after or problem(case, bundles.join(before + after[:1] + [item] + after[1:]))
    assert "added after the bundle's end" in problem(case, bundles.join(items) + b"\0")
    assert "cut short" in problem(case, bundles.join(items)[:-1])


def test_every_record_hidden_behind_a_right_proof_is_caught(case):
    case("hold", "--session", "case", "--reason", "incident")
    items = made(case)
    hashes = Log(case.log).hashes()
    for victim in (item for item in items if item.shown):
        assert problem(case, bundles.join(bundles.hide(items, victim, hashes)))
        for tag in "WX":
            blanked = [victim.without_payload(tag) if item is victim else item for item in items]
            assert problem(case, bundles.join(blanked))


def test_no_record_can_leave_a_session_of_an_unsigned_bundle(case):
    items = made(case.stranger(), status=3)
    hashes = Log(case.log).hashes()
    problem(case, bundles.join(bundles.restate(items)), status=0)
    for victim in of_the_session(items):
        hidden = bundles.hide(items, victim, hashes)
        assert problem(case, bundles.join(bundles.restate(hidden)))
        assert problem(case, bundles.join(bundles.restate(hidden, completeness="stated")))
        disowned = [victim.as_other() if item is victim else item for item in items]
        assert "left out" in problem(case, bundles.join(bundles.restate(disowned)))
        blanked = [victim.without_payload("X") if item is victim else item for item in items]
        assert "no authorised erasure" in problem(
            case, bundles.join(bundles.restate(blanked, erased=victim.seq)))


def forged_with_keys(case, strict, choose):
    """The exporter itself leaves a record out, and signs a manifest that agrees."""
    honest = made(case, *strict)
    log = Log(case.log)
    log.blocks[-1].records.pop()
    log.blocks = [block for block in log.blocks if block.records]
    items = bundles.restate(bundles.hide(honest, choose(honest), log.hashes()))
    return bundles.join(bundles.sign(items, log, stolen_keys(case.log)))


def test_the_signer_cannot_leave_out_the_middle(case):
    assert "left out" in problem(
        case, forged_with_keys(case, [], lambda items: of_the_session(items)[2]))


def test_the_signer_cannot_leave_out_the_end_of_a_strict_bundle(case):
    assert "strict" in problem(
        case, forged_with_keys(case, ["--strict"], lambda items: of_the_session(items)[-1]))


def test_a_false_statement_of_the_end_stays_in_the_log_as_evidence(case):
    problem(case, forged_with_keys(case, [], lambda items: of_the_session(items)[-1]), status=0)
    found, = case.verify("--no-pin", status=1)["problems"]
    assert found["kind"] == "export" and "had 4 records" in found["text"]


def test_the_signer_cannot_leave_out_a_handover(case):
    def handover(items):
        return next(item for item in items if item.shown and item.kind == HANDOVER)
    assert "handover is left out" in problem(case, forged_with_keys(case, [], handover))


def test_a_thief_cannot_rewrite_a_closed_epoch(case):
    items = made(case.stranger(), status=3)
    log = Log(case.log)
    log.find(b"note 0").payload = b'{"session":"case","kind":"note","text":"forged"}'
    log.save(keys=stolen_keys(case.log))
    hashes, forged = log.hashes(), []
    for item in items:
        position = sum(each.tag != "C" for each in forged)
        if item.tag == "C":
            forged.append(bundles.Item("C", log.block_of(log.records[position - 1]).checkpoint))
        elif item.tag == "M":
            forged.append(item)
            break
        else:
            end = item.session if item.tag == "G" else position + 1
            forged += [bundles.whole(log.records[seq], seq, hashes)
                       for seq in range(position, end)]
    assert "not signed by the key of their epoch" in problem(
        case, bundles.join(bundles.restate(forged)))
