"""The checks that Ansible and Galaxy make of a collection."""

import os
import sys

from ansible_test._internal.python_requirements import get_venv_packages

from tests.packaging.conftest import BIN, make_venv, run

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
# ruff stands in for these.
SKIPPED = ("pep8", "pylint")


def test_ansible_test_sanity(repository, tmp_path):
    # ansible-test would download this script from Ansible's own CI host; the standard library does the same job.
    pip = get_venv_packages(type("Python", (), {"version": PYTHON}))["pip"].replace(".", "_")
    script = tmp_path / f".ansible/test/cache/get_pip_{pip}.py"
    script.parent.mkdir(parents=True)
    script.write_text("import ensurepip\nensurepip.bootstrap()\n")
    skips = (f"--skip-test={name}" for name in SKIPPED)
    env = os.environ | {"HOME": str(tmp_path)}

    output = run(BIN / "ansible-test", "sanity", "--local", "--python", PYTHON, *skips, cwd=repository, env=env)

    assert 'Running sanity test "validate-modules"' in output
    assert f'Running sanity test "import" on Python {PYTHON}' in output


def test_galaxy_accepts_the_tarball(tarball, tmp_path):
    programs = make_venv(tmp_path / "venv", "galaxy-importer==0.4.44")
    config = tmp_path / "galaxy-importer.cfg"
    # ansible-lint has a target of its own, in a later version than the importer allows.
    config.write_text("[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n")
    env = os.environ | {"GALAXY_IMPORTER_CONFIG": str(config), "PATH": f"{programs}:{os.defpath}"}

    output = run(programs / "python", "-m", "galaxy_importer.main", tarball, cwd=tmp_path, env=env)

    assert "Importer processing completed successfully" in output
    assert "ERROR" not in output
    assert "WARNING" not in output
