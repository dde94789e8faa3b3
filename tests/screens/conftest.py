import contextlib

import pytest


@pytest.fixture
def ui(tw):
    """ui("tui", "s") opens a terminal, which is closed after the test."""
    from screens.terminal import Terminal
    with contextlib.ExitStack() as stack:
        def start(*args, user=tw, **options):
            return stack.enter_context(contextlib.closing(Terminal(user, *args, **options)))
        yield start


@pytest.fixture
def demo(tw):
    from harness import ROOT
    tw("import", ROOT / "docs" / "demo" / "made-up-runs.jsonl")
    return tw
