"""Reads kubeconfigs, and picks a cluster and a user from them by the rules of client-go's clientcmd."""

from __future__ import annotations

import base64
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from .._documents import parse_yaml, read_file
from .._errors import NodefitError, did_you_mean
from .._files import write_file
from .._libraries import Struct, field, msgspec
from .._options.connection import KubeConnection

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

_PATH_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_REMEDY = "Check `kubectl config view`, or set the option kubeconfig, or host and api_key."


class Cluster(Struct, rename="kebab"):
    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: tuple[dict[str, Any], ...] = ()

    def ca_certificates(self) -> str:
        return read_pem(self.certificate_authority_data, self.certificate_authority)


class Variable(Struct):
    name: str
    value: str = ""


class Exec(Struct, rename="camel"):
    command: str
    api_version: str
    args: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["", "Never", "IfAvailable", "Always"] = ""


class AuthProvider(Struct):
    name: str
    config: dict[str, str] = field(default_factory=dict)


class User(Struct, rename="kebab"):
    token: str = ""
    token_file: str = field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    exec: Exec | None = None
    auth_provider: AuthProvider | None = None
    as_user: str = field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = field(default_factory=list)
    as_user_extra: dict[str, list[str]] = field(default_factory=dict)


class Context(Struct):
    cluster: str = ""
    user: str = ""


class _Entry(Struct):
    """An item of a kubeconfig's clusters, users or contexts."""

    name: str = ""
    cluster: Cluster = field(default_factory=Cluster)
    user: User = field(default_factory=User)
    context: Context = field(default_factory=Context)


class _File(Struct, rename="kebab"):
    current_context: str = ""
    clusters: tuple[_Entry, ...] = ()
    users: tuple[_Entry, ...] = ()
    contexts: tuple[_Entry, ...] = ()


class Kubeconfig:
    """One or more merged kubeconfig files. The first to define a name, or to set the current context, wins."""

    def __init__(self, source: Any) -> None:
        self._files = _read_files(source)
        self.current_context = next((each.current_context for each in self._files.values() if each.current_context), "")

    def select(self, name: str) -> tuple[Cluster, User]:
        contexts = {each.name: each.context for each in self._entries("contexts")}
        if name not in contexts:
            problem = f"it has no context {name}" if name else "it sets no current-context"
            cause = problem if self._files else "there is no such file"
            raise NodefitError(f"Cannot load the kubeconfig: {cause}.{did_you_mean(name, contexts)} {_REMEDY}")
        context = contexts[name]
        cluster = {each.name: each.cluster for each in self._entries("clusters")}.get(context.cluster, Cluster())
        return cluster, {each.name: each.user for each in self._entries("users")}.get(context.user, User())

    def save_auth_provider(self, user: User) -> None:
        """Writes a user's refreshed tokens to the file that defines that user."""
        import yaml

        for path, file in self._files.items():
            for index in (at for at, each in enumerate(file.users) if path and each.user is user):
                document, real = parse_yaml(read_file(path), path)[0], Path(path).resolve()
                document["users"][index]["user"]["auth-provider"] = msgspec.to_builtins(user.auth_provider)
                write_file(real, yaml.safe_dump(document), real.stat().st_mode, real.stat().st_uid)

    def _entries(self, kind: str) -> list[_Entry]:
        """Lists one kind of entry from all files. The first file's come last, so that they win in a dict."""
        return [entry for file in reversed(self._files.values()) for entry in getattr(file, kind)]


def resolve(connection: KubeConnection) -> tuple[Cluster, User, Kubeconfig]:
    """Picks the cluster and the user as kubectl would, and applies the connection options on top."""
    is_complete = connection.host and (connection.api_key or connection.password or connection.client_cert)
    source = connection.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    kubeconfig = Kubeconfig({} if is_complete else source)
    context = connection.context or kubeconfig.current_context
    if is_complete:
        cluster, user = Cluster(), User()
    elif not (context or connection.kubeconfig) and _is_in_pod():
        cluster, user = _service_account()
    else:
        cluster, user = kubeconfig.select(context)
    # kubectl would take http for a bare host, and the option api_key would then travel in the clear.
    host = connection.host and ("" if "://" in connection.host else "https://") + connection.host.strip()
    _set_server(cluster, user, host or cluster.server)
    _apply_options(cluster, user, connection)
    return cluster, user, kubeconfig


def current_context(paths: str) -> str | None:
    """The kubeconfig's current context. None if it has none or cannot be read."""
    with suppress(NodefitError):
        return Kubeconfig(paths).current_context or None
    return None


def read_pem(data: str, path: str) -> str:
    """Reads PEM from a base64 field such as client-key-data, or else from a file."""
    try:
        content = base64.b64decode(data) if data else read_file(path) if path else b""
    except ValueError:
        raise NodefitError("A certificate or key in the kubeconfig is not valid base64. Copy it again.") from None
    return content.decode("ascii", "ignore")


def _read_files(source: Any) -> dict[str, _File]:
    if isinstance(source, dict):
        return {"": _convert(source, "")}
    if not isinstance(source, str) or "\n" in source.strip() or source.lstrip().startswith("{"):
        raise NodefitError("The option kubeconfig takes a path or a mapping. Parse a kubeconfig's text with from_yaml.")
    paths = [os.path.expanduser(each) for each in source.strip().split(os.pathsep)]  # noqa: PTH111 (never raises)
    return {path: _convert(next(iter(parse_yaml(read_file(path), path)), {}), path) for path in filter(_exists, paths)}


def _exists(path: str) -> bool:
    """Whether a kubeconfig file exists. An unreadable one counts, because skipping it could select another cluster."""
    try:
        return bool(path and Path(path).stat())
    except OSError as error:
        return not isinstance(error, FileNotFoundError)


def _convert(document: Any, path: str) -> _File:
    subject = f"Cannot load the kubeconfig {path}".strip()
    try:
        file = msgspec.convert(_normalized(document, Path(path).absolute().parent if path else Path()), _File)
    except msgspec.ValidationError as error:
        raise NodefitError(f"{subject}: {error}. {_REMEDY}") from None
    for entries in (file.clusters, file.users, file.contexts):
        names = [each.name for each in entries]
        if len(set(names)) < len(names):
            raise NodefitError(f"{subject}: it defines {max(names, key=names.count)} twice in one list. Keep one.")
    return file


def _normalized(value: Any, folder: Path, key: str = "") -> Any:
    """Adjusts parsed YAML to match client-go: null is unset, a date is text, and paths start at the file's folder."""
    if isinstance(value, dict):
        return {name: _normalized(each, folder, name) for name, each in value.items() if each is not None}
    if isinstance(value, list):
        return [_normalized(each, folder) for each in value]
    if value and isinstance(value, str) and (key in _PATH_KEYS or (key == "command" and os.sep in value)):
        return os.path.abspath(folder / value)  # noqa: PTH100 (Go does not follow links here)
    return msgspec.to_builtins(value)


def _is_in_pod() -> bool:
    return bool(os.environ.get("KUBERNETES_SERVICE_HOST")) and (SERVICE_ACCOUNT / "token").exists()


def _service_account() -> tuple[Cluster, User]:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT") or "443"
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = Cluster(server, certificate_authority=str(SERVICE_ACCOUNT / "ca.crt"))
    return cluster, User(token_file=str(SERVICE_ACCOUNT / "token"))


def _set_server(cluster: Cluster, user: User, url: str) -> None:
    """Sets the server's URL. The user's token is dropped if the URL holds a password or does not use TLS."""
    parts = re.fullmatch(r"(?:(https?)://)?(?:([^/]*)@)?([^\s/?#@]+(?:/[^\s?#@]*)?)(?:[?#][^@]*)?", url.strip(), re.I)
    if not parts:
        raise NodefitError(f"The cluster's server is missing, or is not a URL like https://example.com:6443. {_REMEDY}")
    cluster.server = f"{(parts[1] or 'http').lower()}://{parts[3].rstrip('/')}"
    if parts[2] or cluster.server.startswith("http:"):
        user.username, _, user.password = map(unquote, (parts[2] or "").partition(":"))
        user.token, user.token_file, user.exec, user.auth_provider = "", "", None, None


def _apply_options(cluster: Cluster, user: User, connection: KubeConnection) -> None:
    if connection.validate_certs is not None:
        cluster.insecure_skip_tls_verify = not connection.validate_certs
    if connection.ca_cert:
        cluster.certificate_authority, cluster.certificate_authority_data = connection.ca_cert, ""
    if connection.client_cert:
        user.client_certificate, user.client_certificate_data = connection.client_cert, ""
    if connection.client_key:
        user.client_key, user.client_key_data = connection.client_key, ""
    if connection.api_key or connection.password:
        user.token, user.token_file = connection.api_key or "", ""
        user.username, user.password = connection.username or "", connection.password or ""
    user.as_user = connection.impersonate_user or user.as_user
    user.as_groups = connection.impersonate_groups or user.as_groups
