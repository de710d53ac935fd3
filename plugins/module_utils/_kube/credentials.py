"""Turns a kubeconfig's user into request headers and a client certificate."""

from __future__ import annotations

import base64
import threading
from contextlib import suppress
from urllib.parse import quote

from .._documents import read_file
from .._errors import NodefitError
from .credential_plugins import Credential, run_auth_provider, run_exec_plugin
from .kubeconfig import Cluster, Kubeconfig, User, read_pem


class Credentials:
    """A user's credentials, safe to share between threads. Refreshed tokens are saved in `kubeconfig`, if given."""

    def __init__(self, cluster: Cluster, user: User, kubeconfig: Kubeconfig | None) -> None:
        self._cluster, self._user, self._kubeconfig = cluster, user, kubeconfig
        self._certificate = read_pem(user.client_certificate_data, user.client_certificate)
        if self._certificate:
            self._certificate += "\n" + read_pem(user.client_key_data, user.client_key)
        self._impersonation = _impersonation(user)
        self._issued: Credential | None = None
        self._lock = threading.Lock()

    def current(self) -> tuple[list[tuple[str, str]], str]:
        """The headers, and the PEM of the client certificate and key. They expire, so ask for each request."""
        user, certificate = self._user, self._certificate
        if user.token or user.token_file:
            authorization = _bearer(_token(user))
        elif user.username or user.password:
            authorization = "Basic " + base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
        else:
            issued = self._from_plugin()
            authorization, certificate = _bearer(issued.token), certificate or issued.certificate
        return [("Authorization", authorization)] * bool(authorization) + self._impersonation, certificate

    def _from_plugin(self) -> Credential:
        with self._lock:
            if self._issued is None or self._issued.is_expired():
                self._issued = self._run_plugin()
            return self._issued

    def _run_plugin(self) -> Credential:
        user = self._user
        if user.exec and not self._certificate:
            return run_exec_plugin(user.exec, self._cluster)
        if not user.auth_provider:
            return Credential()
        before = dict(user.auth_provider.config)
        credential = run_auth_provider(user.auth_provider)
        if self._kubeconfig and user.auth_provider.config != before:
            with suppress(NodefitError):  # a read-only kubeconfig is still good for this run
                self._kubeconfig.save_auth_provider(user)
        return credential


def _token(user: User) -> str:
    """The user's bearer token. A readable tokenFile wins over `token`, because the file is rotated."""
    try:
        content = read_file(user.token_file) if user.token_file else b""
    except NodefitError:
        if not user.token:
            raise
        content = b""
    if token := content.decode("utf-8-sig", "replace").strip() or user.token:
        return token
    raise NodefitError(f"The tokenFile {user.token_file} is empty. Write the token to it.")


def _bearer(token: str) -> str:
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise NodefitError("The Kubernetes token holds a line break or a character that is not ASCII. Copy it again.")
    return token and f"Bearer {token}"


def _impersonation(user: User) -> list[tuple[str, str]]:
    pairs = [
        ("User", user.as_user),
        ("Uid", user.as_uid),
        *(("Group", group) for group in user.as_groups),
        *((f"Extra-{quote(key, safe='')}", value) for key, values in user.as_user_extra.items() for value in values),
    ]
    # Python sends headers as Latin-1, and the server reads them as UTF-8.
    headers = [(f"Impersonate-{name}", value.strip().encode().decode("latin-1")) for name, value in pairs if value]
    if headers and not user.as_user:
        raise NodefitError("Impersonating groups, a UID or extras needs a user too. Set `as` or impersonate_user.")
    if not all(value.strip().isprintable() for _, value in pairs):
        raise NodefitError("A name to impersonate holds a line break or a control character. Correct it.")
    return headers
