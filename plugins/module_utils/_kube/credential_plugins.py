"""Gets credentials from a kubeconfig's exec plugin or auth-provider."""

from __future__ import annotations

import base64
import math
import os
import subprocess
import time
from datetime import datetime
from typing import Any
from urllib.parse import quote_plus

from .._errors import NodefitError
from .._libraries import Struct, msgspec
from .kubeconfig import AuthProvider, Cluster, Exec
from .transport import connection_pool

# Seconds. The margin is client-go's for OIDC tokens. The timeouts are by judgement, and allow for a browser login.
_EXPIRY_MARGIN, _ISSUER_TIMEOUT, _COMMAND_TIMEOUT = 10, 15, 180
_EXEC_EXTENSION = "client.authentication.k8s.io/exec"


class Credential(Struct, frozen=True):
    token: str = ""
    expiry: float = math.inf
    certificate: str = ""

    def is_expired(self) -> bool:
        return time.time() + _EXPIRY_MARGIN > self.expiry


class _ExecStatus(Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _ExecCredential(Struct, rename="camel"):
    api_version: str
    status: _ExecStatus


def run_exec_plugin(plugin: Exec, cluster: Cluster) -> Credential:
    is_interactive = plugin.interactive_mode != "Never" and os.isatty(0)
    if plugin.interactive_mode == "Always" and not is_interactive:
        raise _failure(f"{plugin.command} has interactiveMode Always, and there is no terminal")
    spec = {"interactive": is_interactive} | (
        {"cluster": _cluster_info(cluster)} if plugin.provide_cluster_info else {}
    )
    request = msgspec.json.encode({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec})
    env = {each.name: each.value for each in plugin.env} | {"KUBERNETES_EXEC_INFO": request.decode()}
    output = _run([plugin.command, *plugin.args], env, is_interactive, plugin.install_hint)
    try:
        answer = msgspec.json.decode(output, type=_ExecCredential)
    except (msgspec.DecodeError, ValueError) as error:
        raise _failure(f"{plugin.command} printed no ExecCredential ({error})") from None
    if answer.api_version != plugin.api_version:
        raise _failure(f"{plugin.command} answered with {answer.api_version}, and not {plugin.api_version}")
    status = answer.status
    certificate = "\n".join(filter(None, (status.client_certificate_data, status.client_key_data)))
    if not (status.token or certificate):
        raise _failure(f"{plugin.command} gave neither a token nor a certificate")
    expiry = status.expiration_timestamp.timestamp() if status.expiration_timestamp else math.inf
    return Credential(status.token or "", expiry, certificate)


def run_auth_provider(provider: AuthProvider) -> Credential:
    """Gets the auth-provider's token. If it has expired, it is refreshed in `provider.config`."""
    import urllib3

    if provider.name not in _PROVIDERS:
        raise NodefitError(f"kubectl no longer has the auth-provider {provider.name}. Use an exec plugin in its place.")
    stored, refresh = _PROVIDERS[provider.name]
    try:
        if stored(provider.config).is_expired():
            provider.config |= refresh(provider.config)
        return stored(provider.config)
    except (LookupError, TypeError, ValueError, msgspec.DecodeError, urllib3.exceptions.HTTPError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise NodefitError(f"The auth-provider {provider.name} has no valid token: {cause}. Sign in again.") from None


def _cluster_info(cluster: Cluster) -> dict[str, Any]:
    extensions = {each.get("name"): each.get("extension") for each in cluster.extensions}
    info = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": cluster.ca_certificates().encode(),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    return {key: value for key, value in info.items() if value} | {"config": extensions.get(_EXEC_EXTENSION)}


def _run(command: list[str], env: dict[str, str], is_interactive: bool = False, install_hint: str = "") -> bytes:
    unattended: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "timeout": _COMMAND_TIMEOUT}
    try:
        done = subprocess.run(
            command, env=os.environ | env, stdout=subprocess.PIPE, check=False, **({} if is_interactive else unattended)
        )
    except (OSError, ValueError) as error:
        raise _failure(f"cannot run {command[0]}: {error}. {install_hint}") from None
    except subprocess.TimeoutExpired:
        raise _failure(f"{command[0]} did not finish in {_COMMAND_TIMEOUT} s") from None
    if done.returncode:
        raise _failure(f"{command[0]} exited with {done.returncode}. {(done.stderr or b'').decode(errors='replace')}")
    return bytes(done.stdout)


def _failure(cause: str) -> NodefitError:
    cause = " ".join(cause.split()).rstrip(".")
    return NodefitError(f"The kubeconfig's credential command failed: {cause}. Check that `kubectl version` works.")


def _stored_oidc(config: dict[str, str]) -> Credential:
    if not (token := config.get("id-token")):
        return Credential(expiry=0)
    _, payload, _ = token.split(".")
    claims = msgspec.json.decode(base64.urlsafe_b64decode(payload + "=="), type=dict[str, Any])
    return Credential(token, float(claims.get("exp", math.inf)))


def _refresh_oidc(config: dict[str, str]) -> dict[str, str]:
    import urllib3

    form = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"], "client_id": config["client-id"]}
    headers = {}
    if secret := config.get("client-secret"):
        headers = urllib3.make_headers(basic_auth=f"{quote_plus(form.pop('client_id'))}:{quote_plus(secret)}")

    def ask(method: str, url: str, **request: Any) -> Any:
        issuer = Cluster(
            url,
            certificate_authority=config.get("idp-certificate-authority", ""),
            certificate_authority_data=config.get("idp-certificate-authority-data", ""),
        )
        response = connection_pool(issuer).request(method, url, timeout=_ISSUER_TIMEOUT, retries=False, **request)
        if response.status != 200:
            raise ValueError(f"{url} answered with the status {response.status}")
        return response.json()

    discovery = ask("GET", f"{config['idp-issuer-url'].rstrip('/')}/.well-known/openid-configuration")
    tokens = ask("POST", discovery["token_endpoint"], fields=form, headers=headers, encode_multipart=False)
    return {"id-token": tokens["id_token"], "refresh-token": tokens.get("refresh_token") or form["refresh_token"]}


def _stored_gcp(config: dict[str, str]) -> Credential:
    if not (token := config.get("access-token")):
        return Credential(expiry=0)
    return Credential(
        token, msgspec.convert(config["expiry"], datetime).timestamp() if "expiry" in config else math.inf
    )


def _refresh_gcp(config: dict[str, str]) -> dict[str, str]:
    path = config["cmd-path"]
    command = [path, *config["cmd-args"].split()] if "cmd-args" in config else path.split()
    credential = msgspec.json.decode(_run(command, {}))["credential"]
    return {"access-token": credential["access_token"], "expiry": credential["token_expiry"]}


_PROVIDERS = {"oidc": (_stored_oidc, _refresh_oidc), "gcp": (_stored_gcp, _refresh_gcp)}
