"""What kubectl cannot be asked about: our options, pods, credentials that change, and the words of errors."""

import base64
import traceback
from pathlib import Path

import pytest
import yaml

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube import kubeconfig
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.transport import proxy_for

from .files import answer, config, connect, plugin, printing, write
from .servers import jwt

SECRET = "hunter2"


def test_options_win_over_the_kubeconfig(servers):
    user = printing(token="one") | {"as": "jo", "as-groups": ["x"]}
    cluster = {"proxy-url": "http://127.0.0.1:9", "certificate-authority-data": "aGVsbG8="}
    write({"a": config(servers), "b": config(servers, user, cluster, "other")})
    options = {"kubeconfig": "~/a:b", "context": "other", "ca_cert": str(servers.ca.cert), "api_key": "two\n"}

    connect(**options, proxy=servers.proxy.url, proxy_headers={"proxy_basic_auth": "a:b"}, impersonate_user="al")
    assert servers.seen.pop("proxy") == "connect a:b@127.0.0.1"
    assert servers.seen["authorization"] == "Bearer two"
    assert (servers.seen["impersonate-user"], servers.seen["impersonate-group"]) == ("al", "x")

    connect(**options, no_proxy="127.0.0.0/8")
    assert "proxy" not in servers.seen


def test_a_host_with_credentials_needs_no_kubeconfig(servers, monkeypatch):
    write({"broken": "users: ["})
    monkeypatch.setenv("KUBECONFIG", "broken")
    pair = {"client_cert": str(servers.client.cert), "client_key": str(servers.client.key)}
    connect(host=servers.b.url, validate_certs=False, **pair)
    assert servers.seen == {"server": "b", "path": "/version", "certificate": "jane"}


def test_a_pods_account_is_used_only_without_a_kubeconfig(servers, monkeypatch, tmp_path):
    write({"account/token": "first\n", "account/ca.crt": servers.ca.cert.read_bytes(), "config": config(servers)})
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path / "account")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(servers.b.port))

    kube = connect()
    write({"account/token": "rotated"})
    kube.get("/version")
    assert (servers.seen["server"], servers.seen["authorization"]) == ("b", "Bearer rotated")

    with pytest.raises(NodefitError, match="no such file"):
        connect(kubeconfig="missing")
    monkeypatch.setenv("KUBECONFIG", "config")
    assert connect().server == servers.a.url


@pytest.mark.parametrize(("year", "token"), [(2001, "two"), (2999, "one")])
def test_a_plugin_runs_again_when_its_token_expires(servers, year, token):
    write({"answer": answer(token="one", expirationTimestamp=f"{year}-01-01T00:00:00Z")})
    kube = connect(kubeconfig=config(servers, plugin("cat answer")))
    write({"answer": answer(token="two")})
    kube.get("/version")
    assert servers.seen["authorization"] == f"Bearer {token}"


@pytest.mark.parametrize(("year", "token"), [(2001, "two"), (2999, "one")])
def test_the_gcp_auth_provider_still_works(servers, year, token):
    stored = {"access-token": "one", "expiry": f"{year}-01-01T00:00:00Z", "cmd-path": "cat", "cmd-args": "answer"}
    text = yaml.safe_dump(config(servers, {"auth-provider": {"name": "gcp", "config": stored}})).replace("'", "")
    write({"config": text, "answer": '{"credential": {"access_token": "two", "token_expiry": "2999-01-01T00:00:00Z"}}'})
    connect(kubeconfig="config", persist_config=False)
    assert servers.seen["authorization"] == f"Bearer {token}"
    assert Path("config").read_text() == text


def test_a_token_may_end_in_a_newline(servers):
    for user in ({"token": "one\n"}, printing(token="one\r\n")):
        servers.seen.clear()
        connect(kubeconfig=config(servers, user))
        assert servers.seen["authorization"] == "Bearer one"


# From the documentation of golang.org/x/net/http/httpproxy.
@pytest.mark.parametrize(
    ("no_proxy", "host", "is_direct"),
    [
        ("foo.test", "foo.test", True),
        ("FOO.test", "bar.foo.test", True),
        ("foo.test", "barfoo.test", False),
        (".foo.test", "foo.test", False),
        (".foo.test", "bar.foo.test", True),
        ("*.foo.test", "bar.foo.test", True),
        ("foo.test:443", "foo.test", True),
        ("foo.test:443", "foo.test:6443", False),
        ("fd00::/8", "[fd00::1]", True),
        ("[fd00::1]:443", "[fd00::1]", True),
        ("fd00::1:443", "[fd00::1]", False),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, host, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(kubeconfig.Cluster(f"https://{host}")) == ("" if is_direct else "proxy.test")


@pytest.mark.parametrize(
    ("user", "cluster", "words"),
    [
        ({"token": f"{SECRET}\nmore"}, {}, "line break"),
        ({"token": f"{SECRET}…"}, {}, "not ASCII"),
        ({"token": [SECRET]}, {}, r"users\[0\].user.token"),
        (plugin(f"echo {SECRET}"), {}, "printed no ExecCredential"),
        (plugin("", command="no-such-program", installHint="Install it."), {}, "no-such-program.*Install it"),
        ({"client-certificate-data": base64.b64encode(SECRET.encode()).decode()}, {}, "client certificate"),
        ({"auth-provider": {"name": "oidc", "config": {"id-token": jwt(SECRET, 1)}}}, {}, "refresh-token' is missing"),
        ({"auth-provider": {"name": "oidc", "config": {"id-token": SECRET}}}, {}, "no valid token"),
        (None, {"server": f"https://me:{SECRET}@127.0.0.1:9"}, "Cannot reach .* at https://127.0.0.1:9"),
        (None, {"server": f"https://me:{SECRET}/x@127.0.0.1:9"}, "not a URL"),
        (None, {"server": f"https://me:{SECRET}#x@127.0.0.1:9"}, "Cannot reach"),
        (None, {"server": ""}, "server is missing"),
        (None, {"proxy-url": f"http://me:{SECRET}@127.0.0.1:9"}, "Cannot reach"),
        (None, {"proxy-url": f"socks5://me:{SECRET}@127.0.0.1:9"}, "Cannot reach"),
        (None, {"proxy-url": f"me:{SECRET}/x@127.0.0.1:9"}, "percent-encode"),
        (None, {"proxy-url": f"http://localhost:9/{SECRET}@127.0.0.1:9"}, "percent-encode"),
    ],
)
def test_errors_name_the_cause_and_no_secret(servers, user, cluster, words):
    with pytest.raises(NodefitError, match=words) as caught:
        connect(kubeconfig=config(servers, user, cluster))
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_a_kubeconfigs_text_is_not_taken_for_a_path(servers):
    with pytest.raises(NodefitError, match="from_yaml") as caught:
        connect(kubeconfig=yaml.safe_dump(config(servers, {"token": SECRET})))
    assert SECRET not in str(caught.value)
