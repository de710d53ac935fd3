"""Takes a command out of a message and runs it on the sandbox, as its reader would.

tests/unit/test_given_commands.py reads the calls of `paste`, so their third argument must be a literal.
"""

import contextlib
import io
import json
import re
import shlex

from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._cli.main import main
from tests.helm import VERSION, helm_binary
from tests.sandbox.aws import cli
from tests.sandbox.binaries import kubectl
from tests.sandbox.commands import Result

PROGRAMS = ("kubectl", "aws", "helm", "nodefit", "zcat", "az", "gcloud", "eksctl", "ansible-playbook")
# The reader's default region need not be the cluster's.
ELSEWHERE = "eu-north-1"


def has_words(command, words):
    """Whether the words occur in the command, in that order."""
    return bool(re.search(".*".join(map(re.escape, words.split())), command))


def commands_in(message):
    """Each stands in backticks, or on a line of its own."""
    spans = [*message.split("`")[1::2], *message.splitlines()[1:]]
    return [each for each in spans if each.partition(" ")[0] in PROGRAMS]


def paste(box, message, words, *, status=0, region=ELSEWHERE, helm=VERSION, **blanks):
    """Runs each of the message's commands that has the words, and returns what they printed.

    `blanks` fill in the placeholders, such as POD. `region` is the default of the AWS CLI, and `helm` a version.
    """
    chosen = [each for each in commands_in(message) if has_words(each, words)]
    assert chosen, f"No command like `{words}` in: {message}"
    printed = ""
    for command in chosen:
        filled = re.sub(r"(?<= )[A-Z]+(?= |$)", lambda blank: shlex.quote(str(blanks[blank[0]])), command)
        done = _run(box, filled, region, helm)
        assert done.returncode == status, f"{filled}\n{done.output}"
        printed += done.output
    return printed


def _run(box, command, region, helm):
    program, *words = shlex.split(command)
    if program == "aws":
        return Result(0, json.dumps(cli.call(box.aws, words, region), default=str), "")
    if program == "nodefit" and "|" not in words:  # in this process, which saves a second
        output = io.TextIOWrapper(io.BytesIO(), write_through=True)
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            return Result(main(words), output.buffer.getvalue().decode(), "")
    folders = f"{helm_binary(helm).parent}:{kubectl(box.version).parent}"
    script = f"PATH={shlex.quote(folders)}:$PATH; {command}"
    caches = ("KUBECACHEDIR", "HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME")
    return box.run(["bash", "-o", "pipefail", "-c", script], dict.fromkeys(caches, box.folder / "cache"))
