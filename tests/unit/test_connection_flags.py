"""A pasted command must go where the command that gave it went."""

import shlex
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._connection_flags import with_connection_flags


def fix(text, **options):
    return with_connection_flags({"findings": [{"fix": text}]}, SimpleNamespace(**options))["findings"][0]["fix"]


@pytest.mark.parametrize(
    ("command", "wanted"),
    [
        ("kubectl get nodes", "kubectl --context c get nodes"),
        ("helm uninstall old", "helm --kube-context c uninstall old"),
        ("aws iam list-roles", "aws --profile p iam list-roles"),
        ("nodefit resume", "nodefit resume --context c"),
        ("nodefit doctor", "nodefit doctor --context c --profile p"),
        ("nodefit render rbac", "nodefit render rbac"),
        ("aws-node", "aws-node"),
    ],
)
def test_each_program_gets_its_own_flags(command, wanted):
    assert fix(f"Run `{command}`.", context="c", profile="p") == f"Run `{wanted}`."


@pytest.mark.parametrize("kubeconfig", [{"users": [{"token": "secret"}]}, "users:\n- token: secret", "one:other"])
def test_only_a_kubeconfig_that_is_one_file_is_named(kubeconfig):
    assert fix("`kubectl version`", kubeconfig=kubeconfig) == "`kubectl version`"


def test_the_users_own_text_stays():
    result = {"diff": {"after": "`kubectl version`"}}
    assert with_connection_flags(result, SimpleNamespace(context="c")) == result


@given(st.text(min_size=1))
def test_any_context_stays_one_word(context):
    assert shlex.split(fix("`kubectl version`", context=context)[1:-1]) == ["kubectl", "--context", context, "version"]
