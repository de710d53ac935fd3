import pytest

from tests.integration.differential.settings import VERSION
from tests.sandbox import Sandbox
from tests.sandbox.box import DEFAULT_VERSION

if VERSION != DEFAULT_VERSION:

    @pytest.fixture(scope="package")
    def sandbox():
        with Sandbox(VERSION) as running:
            yield running
