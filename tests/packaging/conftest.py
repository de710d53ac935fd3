import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.integration.conftest import box, sandbox  # noqa: F401

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def make_venv(path, *requirements):
    """With nothing of the checkout in it."""
    run(BIN / "uv", "venv", "--python", sys.executable, path)
    run(BIN / "uv", "pip", "install", "--python", path / "bin/python", *requirements)
    return path / "bin"


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The working tree as a fresh git repository, at the kind of path that ansible-test insists on."""
    path = tmp_path_factory.mktemp("clone") / "ansible_collections/nodefit/autoscaler"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, path / name)
    run("git", "init", "--quiet", cwd=path)
    run("git", "add", "--all", cwd=path)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message", "All", cwd=path)
    return path


@pytest.fixture(scope="session")
def tarball(repository, tmp_path_factory):
    output = tmp_path_factory.mktemp("dist")
    run(BIN / "ansible-galaxy", "collection", "build", repository, "--output-path", output)
    return next(output.glob("*.tar.gz"))
