"""Builds kubeconfigs."""

import json
from pathlib import Path

import yaml

from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.client import Kube
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.connection import KubeConnection
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load

from .servers import encoded

EXEC_VERSION = "client.authentication.k8s.io/v1beta1"


def config(servers, user=None, cluster=None, name="main", **top):
    """One context, for the server `a` with the token `one` unless told otherwise."""
    cluster = {"server": servers.a.url, "certificate-authority-data": encoded(servers.ca.cert)} | (cluster or {})
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user or {"token": "one"}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    } | top


def write(files):
    for name, content in files.items():
        text = yaml.safe_dump(content) if isinstance(content, dict) else content
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
        Path(name).chmod(0o700)


def answer(version=EXEC_VERSION, **status):
    return json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})


def plugin(script, **settings):
    return {"exec": {"apiVersion": EXEC_VERSION, "command": "sh", "args": ["-c", script]} | settings}


def printing(version=EXEC_VERSION, **status):
    return plugin('printf %s "$ANSWER"', env=[{"name": "ANSWER", "value": answer(version, **status)}])


def connect(**options):
    kube = Kube(load(KubeConnection, options))
    kube.request("GET", "/version", retry=False)
    return kube
