import pytest

pytest.register_assert_rewrite("harness")


@pytest.fixture
def tw(tmp_path):
    from harness import Tracewax
    return Tracewax(tmp_path)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        def count(*outcomes):
            return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)
        print(f"{count('passed')} passed, {count('failed', 'error')} failed, "
              f"{count('skipped')} skipped")
