"""Finds the API server and the credentials for it, in the order that kubernetes.core does."""

from __future__ import annotations

import importlib.util
import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from .._errors import NodefitError
from .._options.connection import KubeConnection

_SERVICE_ACCOUNT_TOKEN = Path("/var/run/secrets/kubernetes.io/serviceaccount/token")


def configuration(connection: KubeConnection) -> Any:
    """The official client's `Configuration`. Only its kubeconfig loader is used: its models are ten times too slow."""
    _import_loader_alone()
    from kubernetes.client.configuration import Configuration

    settings = Configuration()
    has_credentials = connection.api_key or connection.password or connection.client_cert
    if not (connection.host and has_credentials):
        try:
            with _raising_logged_errors():
                _load(connection, settings)
        except Exception as error:  # a malformed file raises whatever the loader trips over
            raise NodefitError(
                f"Cannot load the kubeconfig ({_problem(error)}). Check `kubectl config view`, or set the option "
                "kubeconfig, or host and api_key."
            ) from error
    overrides = {
        "host": connection.host,
        "verify_ssl": connection.validate_certs,
        "ssl_ca_cert": connection.ca_cert,
        "cert_file": connection.client_cert,
        "key_file": connection.client_key,
        "proxy": connection.proxy,
        "no_proxy": connection.no_proxy,
    }
    for name, value in overrides.items():
        if value is not None:
            setattr(settings, name, value)
    return settings


def headers(connection: KubeConnection, settings: Any) -> list[tuple[str, str]]:
    """Asked for on every request, because the loader renews expired tokens then."""
    import urllib3

    if connection.api_key:
        authorization = f"Bearer {connection.api_key.strip()}"
    elif connection.password:
        authorization = urllib3.make_headers(basic_auth=f"{connection.username}:{connection.password}")["authorization"]
    else:
        authorization = settings.auth_settings().get("BearerToken", {}).get("value")
    pairs = [
        ("Authorization", authorization),
        ("Impersonate-User", connection.impersonate_user),
        *(("Impersonate-Group", group) for group in connection.impersonate_groups),
    ]
    return [(name, value) for name, value in pairs if value]


def current_context(paths: str) -> str | None:
    """None if the kubeconfig cannot be read; whoever then connects will say why."""
    _import_loader_alone()
    from kubernetes import config

    with suppress(Exception):
        return str(config.list_kube_config_contexts(paths)[1]["name"])
    return None


def _load(connection: KubeConnection, settings: Any) -> None:
    from kubernetes import config

    chosen = {"context": connection.context, "client_configuration": settings}
    in_cluster = "KUBERNETES_SERVICE_HOST" in os.environ and _SERVICE_ACCOUNT_TOKEN.exists()
    if isinstance(connection.kubeconfig, dict):
        config.load_kube_config_from_dict(connection.kubeconfig, persist_config=False, **chosen)
    elif in_cluster and not (connection.kubeconfig or connection.context):
        config.load_incluster_config(client_configuration=settings)
    else:
        paths = connection.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
        config.load_kube_config(paths, persist_config=bool(connection.persist_config), **chosen)


@contextmanager
def _raising_logged_errors() -> Iterator[None]:
    """The loader only logs the failure of a credential command, and would go on as an anonymous user."""
    log = io.StringIO()
    handler = logging.StreamHandler(log)
    handler.setLevel(logging.ERROR)
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
    if log.getvalue():
        raise NodefitError(f"its credential command failed: {log.getvalue().strip()}")


def _problem(error: Exception) -> str:
    """YAML errors quote the line, which may hold a token, so give its number instead."""
    mark = getattr(error, "problem_mark", None)
    return f"line {mark.line + 1} is not valid YAML" if mark else str(error).rstrip(".")


@cache
def _import_loader_alone() -> None:
    """The package would import its whole API and pydantic, which takes longer than the rest of an idle pass."""
    if spec := importlib.util.find_spec("kubernetes"):
        sys.modules.setdefault("kubernetes", importlib.util.module_from_spec(spec))

    def api_client(**settings: Any) -> Any:  # the loader needs it only to refresh an OIDC token
        return importlib.import_module("kubernetes.client.api_client").ApiClient(**settings)

    vars(importlib.import_module("kubernetes.client")).setdefault("ApiClient", api_client)
