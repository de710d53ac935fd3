"""How to reach Kubernetes and AWS, under the names that kubernetes.core and amazon.aws use."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Annotated, Any

from .._errors import NodefitError
from .spec import Parsed, option


def parse_region(text: str) -> str:
    name = text.strip().lower()
    region = region_of_zone(name)
    if region is None:
        raise NodefitError(f"{text!r} is not an AWS region. Write it like eu-west-1.")
    if region != name:
        raise NodefitError(f"{text} is an availability zone. Use its region, {region}.")
    return region


def region_of_zone(zone: str) -> str | None:
    """The region of a zone, or None. It also handles Local and Wavelength Zones, such as us-west-2-lax-1a."""
    match = re.fullmatch(r"([a-z]{2,4}(?:-[a-z]+){1,2}-\d+)(?:[a-z]|-[a-z0-9-]+)?", zone)
    return match[1] if match else None


Region = Annotated[str, Parsed(parse_region)]
# A value that was read from a file often ends in a newline.
_Trimmed = Annotated[str, Parsed(str.strip)]


def _kube_option(name: str, description: str, *aliases: str, **settings: Any) -> Any:
    variables = tuple(f"K8S_AUTH_{spelling.upper()}" for spelling in (name, *aliases))
    return option(description, aliases=aliases, env=variables, **settings)


@dataclass(frozen=True)
class KubeConnection:
    kubeconfig: Any = _kube_option(
        "kubeconfig",
        "Path of a kubeconfig, or its content as a mapping. Unset, it is `KUBECONFIG` or `~/.kube/config`, as in "
        "kubectl. In a pod with no kubeconfig, the pod's service account is used.",
    )
    context: str | None = _kube_option("context", "Context of the kubeconfig to use.")
    host: str | None = _kube_option("host", "URL of the API server.")
    api_key: str | None = _kube_option("api_key", "Bearer token for the API server.", secret=True)
    username: str | None = _kube_option("username", "User for basic authentication.")
    password: str | None = _kube_option("password", "Password for basic authentication.", secret=True)
    validate_certs: bool | None = _kube_option(
        "validate_certs", "Whether to verify the API server's certificate. Unset, the kubeconfig decides.", "verify_ssl"
    )
    ca_cert: str | None = _kube_option("ca_cert", "Path of the API server's CA certificate.", "ssl_ca_cert")
    client_cert: str | None = _kube_option("client_cert", "Path of a client certificate.", "cert_file")
    client_key: str | None = _kube_option("client_key", "Path of the client certificate's key.", "key_file")
    proxy: str | None = _kube_option("proxy", "URL of an HTTP or SOCKS5 proxy for the API server.", secret=True)
    no_proxy: str | None = _kube_option("no_proxy", "Comma-separated hosts and networks that bypass the proxy.")
    proxy_headers: dict[str, str] = option(
        "Headers for the proxy: `proxy_basic_auth`, `basic_auth` or `user_agent`.", secret=True
    )
    persist_config: bool | None = _kube_option(
        "persist_config",
        "Whether to save an auth-provider's refreshed tokens in the kubeconfig. Unset, they are saved.",
    )
    impersonate_user: str | None = _kube_option("impersonate_user", "User to act as.")
    impersonate_groups: list[str] = _kube_option("impersonate_groups", "Groups to act as.")


@dataclass(frozen=True)
class AwsConnection:
    region: Region | None = option(
        "AWS region. Unset, it is taken from the nodes' provider IDs.",
        aliases=("aws_region",),
        env=("AWS_REGION", "AWS_DEFAULT_REGION"),
    )
    profile: str | None = option("Named AWS profile. Cannot be combined with keys.", aliases=("aws_profile",))
    access_key: _Trimmed | None = option(
        "AWS access key ID. Without keys or a profile, the AWS SDK's default credential chain is used.",
        aliases=("aws_access_key_id", "aws_access_key"),
        env=("AWS_ACCESS_KEY",),
    )
    secret_key: _Trimmed | None = option(
        "AWS secret access key.",
        aliases=("aws_secret_access_key", "aws_secret_key"),
        env=("AWS_SECRET_KEY",),
        secret=True,
    )
    session_token: _Trimmed | None = option("AWS session token.", aliases=("aws_session_token",), secret=True)
    endpoint_url: _Trimmed | None = option(
        "URL to use in place of AWS's. The variable `AWS_ENDPOINT_URL` works too.",
        aliases=("aws_endpoint_url",),
        env=("AWS_URL",),
    )
    aws_ca_bundle: str | None = option("Path of a CA bundle for AWS's certificates.", env=("AWS_CA_BUNDLE",))
    aws_validate_certs: bool = option("Whether to verify AWS's certificates.", default=True)
    aws_config: dict[str, Any] = option("Settings for botocore's `Config`, such as `proxies`.")
