"""Ansible imports a module before it can say which library is missing."""

import subprocess
import sys

from tests.integration.examples import ROOT


def test_module_utils_import_with_no_third_party_package():
    paths = [path for path in ROOT.glob("plugins/module_utils/**/*.py") if path.stem not in ("__init__", "_module")]
    names = ", ".join(".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths)
    done = subprocess.run([sys.executable, "-S", "-c", f"import {names}"], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
