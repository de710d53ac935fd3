import functools

import botocore.session
import pytest

from tests.sandbox import Sandbox

# Each job opens its own session, and would parse AWS's service models anew.
botocore.session.create_loader = functools.cache(botocore.session.create_loader)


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
