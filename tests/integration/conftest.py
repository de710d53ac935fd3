import pytest

from tests.sandbox import Sandbox


@pytest.fixture(scope="session")
def sandbox():
    with Sandbox() as running:
        yield running


@pytest.fixture
def box(sandbox, isolated, monkeypatch):
    """The session's sandbox, emptied, with its variables in the environment."""
    sandbox.reset()
    for name, value in sandbox.env.items():
        monkeypatch.setenv(name, value)
    return sandbox
