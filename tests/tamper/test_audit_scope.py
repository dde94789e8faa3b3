"""tracewax-verify holds what checks and nothing else, and the manual lists all of it."""
import re
import subprocess

import pytest
from harness import BUILD, ROOT

LINES_MAX = 6400
LINES_MAX_WITHOUT_LOGS = 4900
FORBIDDEN = re.compile(
    r"crypto_sign(_detached|_seed_keypair|_keypair)?|ZSTD_compress\w*|sqlite3_wal_checkpoint\w*"
    r"|popen|system|v?fork|clone|f?exec\w+|posix_spawnp?|dlopen|pthread_create|socket|connect"
    r"|p?writev?|(rename|unlink|mkdir|link|symlink)(at2?)?|remove|mko?stemp|creat|f?truncate")


def setting(name):
    return subprocess.check_output(["make", "-s", "--no-print-directory", "--eval",
                                    f"setting: ; @echo $({name})", "setting"],
                                   cwd=ROOT, text=True).split()


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    """Built without inlining, so that the linker sees every call. Gives what it dropped too."""
    program = tmp_path_factory.mktemp("scope") / "verifier"
    done = subprocess.run(["cc", "-O0", "-std=c11", "-D_GNU_SOURCE", "-I.", f"-I{BUILD}/generated",
                           "-ffunction-sections", "-Wl,--gc-sections,--print-gc-sections",
                           "-o", program, *setting("VERIFIER_SOURCES"), *setting("VERIFIER_LIBS")],
                          cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return program, done.stderr


def reading_order():
    """The manual's two lists: the files for bundles and proofs, and those for logs alone."""
    section = (ROOT / "docs/format.md").read_text().split("## Reading the verifier")[1]
    return [[f"{folder}/{name.strip('`')}"
             for folder, names in re.findall(r"^\|.*\| `([a-z/]+)` \| (.*) \|$", table, re.M)
             for name in names.split()]
            for table in section.split("\n## ")[0].split("|---|---|---|")[1:]]


def lines_in(names):
    return sum((ROOT / name).read_text().count("\n") for name in names)


def symbols(names, which):
    objects = [BUILD / "obj" / name.replace(".c", ".o") for name in names]
    return set(subprocess.check_output(["nm", "-gj", which, *objects], text=True).split())


def test_it_stays_within_its_size():
    assert 0 < lines_in(setting("VERIFIER_SOURCES")) <= LINES_MAX
    assert 0 < lines_in(reading_order()[0]) <= LINES_MAX_WITHOUT_LOGS


def test_bundles_and_proofs_need_no_code_that_reads_a_log():
    evidence, logs = reading_order()
    of_logs = {name for name in symbols(logs, "--defined-only") if not name.startswith("_")}
    main = ["tui/cli/verify_main.c"]
    called = symbols(set(evidence) - set(main), "--undefined-only")
    assert symbols(main, "--undefined-only") & of_logs == {"verify_open", "verify_store",
                                                           "store_close"}
    assert [name for name in called if name in of_logs or re.match("sqlite3_|ZSTD_", name)] == []


def test_it_calls_every_function_that_it_links(linked):
    assert re.findall(r"section '\.text\.(\w+)'", linked[1]) == []


def test_it_imports_nothing_that_signs_writes_or_runs(linked):
    listing = subprocess.check_output(["nm", "--undefined-only", linked[0]], text=True)
    imports = re.findall(r" U (\w+)", listing)
    assert "crypto_sign_verify_detached" in imports
    assert [name for name in imports if FORBIDDEN.fullmatch(name)] == []


def test_the_manual_gives_a_reading_order_for_just_those_files():
    assert sorted(sum(reading_order(), [])) == sorted(setting("VERIFIER_SOURCES"))
