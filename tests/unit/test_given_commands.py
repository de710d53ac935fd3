"""Each command that a message gives is run by a test, or is listed here with the reason why not.

Commands are told apart by their literal words. So this notices a new command, but not a known one in a new message.
"""

import ast
import re

import pytest

from tests.integration.examples import ROOT
from tests.integration.pasting import PROGRAMS, has_words

NOT_RUN = {
    "az role assignment create --assignee CLIENT_ID --role 'Virtual Machine Contributor' "
    "--scope /subscriptions/ID/resourceGroups/NODE_GROUP": "the sandbox has no stand-in for Azure",
    "kubectl describe machine": "the sandbox has no Cluster API",
    "ansible-playbook nodefit.autoscaler.deploy -e nodefit_cluster_name=NAME": "it is slow, and the tests of the "
    "deploy run that playbook",
    "nodefit scale --config /etc/nodefit/options.yml ... ...": "it is a pod's command, which test_noticing.py runs",
    "nodefit scale": "it names the scaler, and asks for nothing to be run",
}
# The functions that put a command together from their arguments.
BUILDERS = {"command", "change", "patch_pod", "patch_container", "on_group", "of_group", "_patch"}
# Stands for what is computed.
HOLE = "\0"
_PROGRAM = f"(?:{'|'.join(PROGRAMS)})"
_QUOTED = re.compile(rf"`({_PROGRAM} [^`]*)`")
# A string that is to be put in backticks later. Sentences start with `nodefit` too.
_WHOLE = re.compile(rf"(?!nodefit){_PROGRAM} [^`]*[^.`]")


def nodes_of(folder):
    for path in sorted((ROOT / folder).rglob("*.py")):
        yield from ast.walk(ast.parse(path.read_text()))


def text_of(node):
    if isinstance(node, ast.JoinedStr):
        return "".join(map(text_of, node.values))
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return node.value.replace("{first}", HOLE) if is_text else HOLE  # that is what a log's rule fills in


def is_call(node, names):
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in names


def given(nodes):
    """The commands in the source, with a hole for each computed part."""
    skipped = set()  # docstrings, and the pieces of f-strings
    for node in nodes:
        if isinstance(node, ast.Expr | ast.JoinedStr):
            skipped.update(ast.iter_child_nodes(node))
        if is_call(node, BUILDERS):
            # A sentence among the arguments is no part of the command.
            words = [text for text in map(text_of, node.args) if not re.match(r"[A-Z][a-z]+ ", text)]
            yield " ".join([*words, *(each.arg or HOLE for each in node.keywords), HOLE])
        elif isinstance(node, ast.List) and node.elts and text_of(node.elts[0]) in PROGRAMS:
            yield " ".join([*map(text_of, node.elts), HOLE])
        elif node not in skipped:
            text = text_of(node)
            yield from [text] if _WHOLE.fullmatch(text) else _QUOTED.findall(text)


def is_run(command, pasted):
    if HOLE not in command:
        return command in pasted
    return any(has_words(each, command.replace(HOLE, " ")) for each in pasted)


def test_each_command_that_a_message_gives_is_run():
    pasted = {text_of(node.args[2]) for node in nodes_of("tests/integration") if is_call(node, {"paste"})}
    left = {each.replace(HOLE, "...") for each in given(nodes_of("plugins")) if not is_run(each, pasted)}
    assert sorted(left - NOT_RUN.keys()) == []
    assert sorted(NOT_RUN.keys() - left) == []


@pytest.mark.parametrize(
    "source",
    [
        '"Run `kubectl get nodes -o wide`."',
        'f"Run `kubectl cordon {name}`."',
        'f"aws ec2 reboot-instances --instance-ids {name}"',
        'command("kubectl", "cordon", name)',
        'change(install, "rollout restart")',
        '["kubectl", "cordon", name]',
    ],
)
def test_a_new_command_is_noticed_however_it_is_written(source):
    (command,) = given(ast.walk(ast.parse(f"fix = {source}")))
    assert not is_run(command, {"kubectl get nodes"})
