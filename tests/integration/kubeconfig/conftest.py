import os

import pytest

from .servers import Servers


@pytest.fixture(scope="package")
def servers(tmp_path_factory):
    with Servers(tmp_path_factory.mktemp("certificates")) as running:
        yield running


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch, servers):
    """Each test has an empty home, which is its working directory, and no proxy."""
    servers.seen.clear()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
