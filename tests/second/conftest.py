import pytest

pytest.register_assert_rewrite("second.comparing")


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    from second.comparing import make_log
    return make_log(tmp_path_factory.mktemp("second"))


@pytest.fixture
def copy(made, tmp_path):
    from second.comparing import Case
    return Case(made, tmp_path)
