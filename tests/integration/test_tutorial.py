"""Follows the tutorial as a reader does: starts the sandbox, pastes what it prints, and runs each block."""

import re
import subprocess
import sys

import pytest

from tests.integration.examples import ROOT, TUTORIAL

# A block of commands, and the output that is shown right after it, if any.
STEP = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


@pytest.fixture
def pasted():
    command = [sys.executable, "-m", "tests.sandbox"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as sandbox:
        try:
            lines = []
            for line in sandbox.stdout:
                lines.append(line)
                if line.startswith("export PATH="):
                    break
            else:
                pytest.fail("The sandbox did not start.")
            yield "".join(lines)
        finally:
            sandbox.terminate()


def test_each_step_ends_as_the_tutorial_shows(pasted, tmp_path):
    (start, _), *steps = STEP.findall(TUTORIAL.read_text())
    assert start == "make sandbox\n" and steps

    for commands, shown in steps:
        script = ["bash", "-ec", f"export KUBECACHEDIR=cache\n{pasted}{commands}"]
        done = subprocess.run(script, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        exit_code = re.search(r"# exits with (\d)", commands)
        assert done.returncode == (int(exit_code[1]) if exit_code else 0), commands + done.stdout + done.stderr
        if shown:
            # Node names and times differ between runs, so only the summary's first sentence is compared.
            summary = shown.splitlines()[-1].split(". ")[0]
            assert summary in done.stdout, commands + done.stdout
