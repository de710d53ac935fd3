"""Connects to a cluster with the TLS checks and through the proxy that kubectl would use."""

from __future__ import annotations

import ipaddress
import os
import re
import ssl
import tempfile
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from .._errors import NodefitError
from .._options.connection import KubeConnection
from .kubeconfig import Cluster

_LOOPBACK = "127.0.0.0/8,::1"


def connection_pool(cluster: Cluster, certificate: str = "", connection: KubeConnection | None = None) -> Any:
    """Builds the urllib3 pool for a cluster. `certificate` is the PEM of a client certificate and its key."""
    import urllib3

    tls = _tls_context(cluster, certificate)
    pool: dict[str, Any] = {
        "maxsize": 32,
        "ssl_context": tls,
        "cert_reqs": tls.verify_mode,
        "server_hostname": cluster.tls_server_name or None,
    }
    if not (url := proxy_for(cluster, connection)):
        return urllib3.PoolManager(**pool)
    proxy = _parse_url(url if "://" in url else f"http://{url}", "proxy", ("http", "https", "socks5", "socks5h"))
    username, _, password = (proxy.auth or "").partition(":")
    if proxy.scheme.startswith("socks5"):
        from urllib3.contrib.socks import SOCKSProxyManager

        # As in Go, the proxy resolves the server's name, which is often private.
        return SOCKSProxyManager(
            f"socks5h://{proxy.netloc}", unquote(username) or None, unquote(password) or None, **pool
        )
    headers: dict[str, Any] = {"proxy_basic_auth": proxy.auth and unquote(f"{username}:{password}", "latin-1")}
    headers |= connection.proxy_headers if connection else {}
    try:
        proxy_headers = urllib3.make_headers(**headers)
    except (TypeError, ValueError):
        raise NodefitError("The option proxy_headers takes proxy_basic_auth, basic_auth and user_agent.") from None
    return urllib3.ProxyManager(
        f"{proxy.scheme}://{proxy.netloc}", proxy_headers=proxy_headers, proxy_ssl_context=tls, **pool
    )


def proxy_for(cluster: Cluster, connection: KubeConnection | None = None) -> str:
    """The proxy's URL, from the option, else proxy-url, else the environment. NO_PROXY does not apply to proxy-url."""
    server = _parse_url(cluster.server, "server", ("http", "https"))
    host, port = server.host.strip("[]"), server.port or (443 if server.scheme == "https" else 80)
    if connection and connection.proxy:
        proxy, no_proxy = connection.proxy, _variable("no_proxy")
    elif cluster.proxy_url:
        proxy, no_proxy = cluster.proxy_url, ""
    else:
        proxy, no_proxy = "" if is_loopback(host) else _variable(f"{server.scheme}_proxy"), _variable("no_proxy")
    return "" if _is_listed(host, port, (connection and connection.no_proxy) or no_proxy) else proxy.strip()


def is_loopback(host: str) -> bool:
    return host == "localhost" or _is_listed(host, 0, _LOOPBACK)


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _is_listed(host: str, port: int, no_proxy: str) -> bool:
    """Whether NO_PROXY covers a host, by Go's rules: example.com includes subdomains, .example.com means only those."""
    for entry in no_proxy.lower().split(","):
        name = re.sub(rf"^(\[.*\]|[^:]*):{port}$", r"\1", entry.strip()).strip("[]")
        with suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(name, strict=False):
                return True
        if name in ("*", host) or (name and host.endswith("." + name.removeprefix("*").removeprefix("."))):
            return True
    return False


def _parse_url(url: str, subject: str, schemes: tuple[str, ...]) -> Any:
    """Parses the URL of a server or a proxy. An error leaves the URL out, because it may hold a password."""
    import urllib3

    with suppress(ValueError):
        parsed = urllib3.util.parse_url(url)
        if parsed.scheme in schemes and parsed.host and "@" not in parsed.request_uri + (parsed.fragment or ""):
            return parsed
    raise NodefitError(
        f"The URL of the Kubernetes {subject} is not valid. Write it as SCHEME://HOST:PORT with one of "
        f"{', '.join(schemes)}, and percent-encode any password."
    )


def _tls_context(cluster: Cluster, certificate: str) -> ssl.SSLContext:
    import urllib3

    # As in Go, any listed certificate is a root. Python 3.13's strict checks would refuse many clusters' CAs.
    context = urllib3.util.create_urllib3_context(
        cert_reqs=ssl.CERT_NONE if cluster.insecure_skip_tls_verify else ssl.CERT_REQUIRED,
        verify_flags=ssl.VERIFY_X509_PARTIAL_CHAIN,
    )
    try:
        if cluster.insecure_skip_tls_verify:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        elif authorities := cluster.ca_certificates():
            context.load_verify_locations(cadata=authorities)
        else:
            context.load_default_certs()
    except ssl.SSLError:
        raise NodefitError(f"The CA of {cluster.server} is not a PEM certificate. Correct it or ca_cert.") from None
    if certificate:
        _load_certificate(context, certificate)
    return context


def _load_certificate(context: ssl.SSLContext, certificate: str) -> None:
    try:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:  # ssl reads keys only from files
            file.write(certificate)
            file.flush()
            context.load_cert_chain(file.name, password="")
    except OSError as error:
        raise NodefitError(
            f"Cannot use the Kubernetes client certificate: {error}. It needs its own key, in PEM and not encrypted."
        ) from None
