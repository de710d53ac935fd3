"""The ways to reach the cluster and AWS, and what their failures say."""

import json
import sys
from pathlib import Path

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws.client import Aws
from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.client import Kube
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.connection import (
    AwsConnection,
    KubeConnection,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from tests.integration.pasting import paste
from tests.integration.scaling import make_pass


def namespaces(**options):
    return [
        each["metadata"]["name"] for each in Kube(load(KubeConnection, options)).items("/api/v1/namespaces", limit=2)
    ]


def kubeconfig(box, **user):
    config = json.loads(Path(box.kubeconfig).read_text())
    config["users"][0]["user"] = user or config["users"][0]["user"]
    return config


def credential_command(code):
    return {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", code]}


def test_every_kind_of_credential_reads_every_page(box, tmp_path):
    credential = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "kind": "ExecCredential",
        "status": {"token": box.kube.token},
    }
    windows = tmp_path / "config"
    windows.write_bytes(Path(box.kubeconfig).read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    expected = [each["metadata"]["name"] for each in box.kube.items("/api/v1/namespaces")]

    assert len(expected) > 2
    assert namespaces() == expected
    assert namespaces(kubeconfig=str(windows)) == expected
    assert namespaces(kubeconfig=kubeconfig(box)) == expected
    assert (
        namespaces(kubeconfig=kubeconfig(box, exec=credential_command(f"print({json.dumps(credential)!r})")))
        == expected
    )
    assert namespaces(host=box.server_url, api_key=box.kube.token, ca_cert=str(box.ca_cert)) == expected
    assert namespaces(host=box.server_url, api_key=box.kube.token, validate_certs=False) == expected


def test_a_connection_tells_its_server_and_its_ca(box):
    kube = Kube(load(KubeConnection, {}))
    bare = Kube(load(KubeConnection, {"host": "https://me:hunter2@127.0.0.1:9/", "api_key": "any"}))

    assert (kube.server, kube.ca_certificates()) == (box.server_url, Path(box.ca_cert).read_text())
    assert (bare.server, bare.ca_certificates()) == ("https://127.0.0.1:9", "")


def test_failures_name_their_cause(box):
    failures = {
        "CERTIFICATE_VERIFY_FAILED": {"host": box.server_url, "api_key": box.kube.token},
        "401.*may have expired": {"api_key": "wrong"},
        '403.*User "guest"': {"impersonate_user": "guest"},
        "Cannot load the kubeconfig.*missing": {"context": "missing"},
        "credential command failed.*session over": {
            "kubeconfig": kubeconfig(box, exec=credential_command("exit('session over')"))
        },
        "Cannot reach the Kubernetes API server": {"host": "https://127.0.0.1:9", "api_key": "any"},
    }
    for message, options in failures.items():
        with pytest.raises(NodefitError, match=message):
            namespaces(**options)


def test_the_commands_for_a_faulty_kubeconfig_show_the_fault(box):
    with pytest.raises(NodefitError) as failure:
        namespaces(context="missing")
    assert box.server_url in paste(box, str(failure.value), "kubectl config view")

    failing = kubeconfig(box, exec=credential_command("exit('session over')") | {"interactiveMode": "Never"})
    Path(box.kubeconfig).write_text(json.dumps(failing))  # until the next reset
    with pytest.raises(NodefitError) as failure:
        namespaces()
    assert "session over" in paste(box, str(failure.value), "kubectl version", status=1)


def test_a_region_is_never_guessed(box, monkeypatch):
    monkeypatch.delenv("AWS_REGION")
    monkeypatch.delenv("AWS_DEFAULT_REGION", raising=False)
    with pytest.raises(NodefitError, match="Cannot tell the AWS region"):
        make_pass(box)


def test_secrets_stay_out_of_the_most_verbose_output(box, tmp_path):
    box.add_group("workers")
    variables = tmp_path / "variables.json"
    secrets = {
        "nodefit_access_key": box.env["AWS_ACCESS_KEY_ID"],
        "nodefit_secret_key": box.env["AWS_SECRET_ACCESS_KEY"],
    }
    variables.write_text(json.dumps({"nodefit_kubeconfig": kubeconfig(box), **secrets}))

    done = box.playbook("nodefit.autoscaler.scale", "-vvvv", f"-e@{variables}", nodefit_cluster_name=box.cluster_name)

    assert done.returncode == 0, done.output
    assert box.kube.token not in done.output
    assert secrets["nodefit_secret_key"] not in done.output


def test_the_api_server_takes_us_for_whom_the_kubeconfig_impersonates(box):
    user = {"as": "zoë", "as-uid": "7", "as-groups": ["x", "y"], "as-user-extra": {"example.com/a b": ["1", "2"]}}
    kube = Kube(load(KubeConnection, {"kubeconfig": kubeconfig(box, token=box.kube.token, **user)}))

    review = kube.create("/apis/authentication.k8s.io/v1/selfsubjectreviews", {})

    assert review["status"]["userInfo"] == {
        "username": "zoë",
        "uid": "7",
        "groups": ["x", "y", "system:authenticated"],
        "extra": {"example.com/a b": ["1", "2"]},
    }


def aws_groups(**options):
    aws = Aws(load(AwsConnection, options), "us-east-1")
    return aws.call("autoscaling:DescribeAutoScalingGroups", once=True)["AutoScalingGroups"]


def test_aws_keys_may_end_in_a_newline(box, monkeypatch):
    box.add_group("workers")
    keys = {name: box.env[name] + "\r\n" for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
    keys["AWS_SESSION_TOKEN"] = "token\n"
    assert len(aws_groups(**keys)) == 1
    for name, value in keys.items():
        monkeypatch.setenv(name, value)
    assert len(aws_groups()) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"access_key": "a", "secret_key": "b", "session_token": "hunter2\nmore"},
        {"endpoint_url": "http://me:hunter2@127.0.0.1:9"},
        {"endpoint_url": "http://me:hunter2/x@127.0.0.1:9"},
        {"endpoint_url": "http://me:hunter2 x@127.0.0.1:9"},
        {"endpoint_url": "me:hunter2@127.0.0.1:9"},
        {"aws_config": {"proxies": {"http": "http://me:hunter2@127.0.0.1:9"}}},
        {"aws_config": {"proxies": {"http": "me:hunter2/x@127.0.0.1:9"}}},
        {"aws_config": {"proxies": {"http": "socks5://me:hunter2@127.0.0.1:9"}}},
        {"aws_config": {"proxies": {"http": "http://me:hunter2@127.0.0.1:port"}}},
    ],
)
def test_aws_errors_hold_no_secret(box, options):
    with pytest.raises(NodefitError) as caught:
        aws_groups(**options)
    assert "hunter2" not in str(caught.value)
