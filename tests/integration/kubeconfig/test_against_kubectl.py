"""For each kubeconfig, a server must see the same from us as from a real kubectl."""

import json
import subprocess
from contextlib import suppress
from datetime import date
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from tests.sandbox.binaries import _cached

from .files import EXEC_VERSION, answer, config, connect, plugin, printing, write
from .servers import encoded, jwt

REFUSED = None
ONE, TWO = {"authorization": "Bearer one"}, {"authorization": "Bearer two"}
# Go never uses the environment's proxy for loopback. This address leads to the same socket, and is not counted as such.
UNSPECIFIED = "0.0.0.0"


@pytest.fixture(scope="module")
def kubectl():
    return _cached("kubernetes-client", "1.34", ("kubectl",))["kubectl"]


@pytest.fixture
def compare(servers, kubectl, monkeypatch):
    """Asserts that both clients are seen alike, and gives what was seen, or REFUSED."""

    def by_kubectl():
        subprocess.run([kubectl, "version"], stdin=subprocess.DEVNULL, capture_output=True, check=False)

    def by_us():
        with suppress(NodefitError):
            connect()

    def run(files, **env):
        outcomes = []
        for name, value in ({"KUBECONFIG": "config"} | env).items():
            monkeypatch.setenv(name, value)
        for client in (by_kubectl, by_us):
            write(files)
            servers.seen.clear()
            client()
            outcomes.append(dict(servers.seen) or REFUSED)
        assert outcomes[1] == outcomes[0]
        return outcomes[1]

    return run


def seen(expected):
    return REFUSED if expected is REFUSED else {"server": "a", "path": "/version"} | expected


def second(servers, name="other", **top):
    return config(servers, {"token": "two"}, {"server": servers.b.url}, name, **top)


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("a:b", ONE),
        ("b:a", TWO | {"server": "b"}),
        ("a:same-names", ONE),
        ("same-names:a", TWO | {"server": "b"}),
        ("a:b:a", ONE),
        ("no-context:a", ONE),
        ("only-context:a:b", TWO | {"server": "b"}),
        ("only-user:a", TWO),
        ("empty:comment:nulls:missing::a:", ONE),
        ("two-documents", ONE),
        ("windows", ONE),
        ("json-with-tabs", ONE),
        ("", TWO | {"server": "b"}),
        ("only-context:a", REFUSED),
        ("a:broken", REFUSED),
        ("a:.kube", REFUSED),
        ("repeated-name", REFUSED),
    ],
)
def test_merging(servers, compare, paths, expected):
    a = config(servers)
    files = {
        "a": a,
        "b": second(servers),
        "same-names": second(servers, "main"),
        "no-context": second(servers, **{"current-context": ""}),
        "only-context": {"current-context": "other"},
        "only-user": {"users": second(servers, "main")["users"]},
        "empty": "",
        "comment": "# nothing yet\n",
        "nulls": dict.fromkeys(["clusters", "users", "contexts", "current-context"]),
        "two-documents": yaml.safe_dump_all([a, second(servers)]),
        "windows": yaml.safe_dump(a).replace("\n", "\r\n").encode("utf-8-sig"),
        "json-with-tabs": json.dumps(a, indent="\t"),
        ".kube/config": second(servers),
        "broken": "users: [",
        "repeated-name": a | {"users": a["users"] * 2},
    }
    assert compare(files, KUBECONFIG=paths) == seen(expected)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_any_files_merge_alike(servers, compare, data):
    names = st.sampled_from("pq")

    def entries(kind, values, needed):
        drawn = data.draw(st.dictionaries(names, values, min_size=2 * needed))
        return [{"name": name, kind: value} for name, value in drawn.items()]

    def file(number, is_last):
        cluster = {"server": st.sampled_from([servers.a.url, servers.b.url]), "insecure-skip-tls-verify": st.just(True)}
        user = st.fixed_dictionaries({"token": st.just(f"t{number}")}, optional={"as": st.just(f"u{number}")})
        return {
            "current-context": data.draw(names if is_last else st.just("") | names),
            "clusters": entries("cluster", st.fixed_dictionaries(cluster), is_last),
            "users": entries("user", user, is_last),
            "contexts": entries("context", st.fixed_dictionaries({"cluster": names, "user": names}), is_last),
        }

    files = {f"f{number}": file(number, number == 2) for number in range(3)}
    assert compare(files, KUBECONFIG=":".join(files))


def test_paths_start_from_the_file_that_holds_them(servers, compare):
    whole = config(
        servers,
        {"tokenFile": "token", "client-certificate": "./jane.crt", "client-key": "../keys/jane.key"},
        {"certificate-authority-data": None, "certificate-authority": "ca.crt"},
    )
    files = {
        "config": whole | {"clusters": [], "users": []},
        "clusters/config": {"clusters": whole["clusters"]},
        "clusters/ca.crt": servers.ca.cert.read_bytes(),
        "users/config": {"users": whole["users"]},
        "users/token": "one\n",
        "users/jane.crt": servers.client.cert.read_bytes(),
        "keys/jane.key": servers.client.key.read_bytes(),
        "token": "two",
    }
    assert compare(files, KUBECONFIG="config:clusters/config:users/config") == seen(ONE | {"certificate": "jane"})


def test_a_plugin_is_found_beside_its_file_and_runs_in_the_working_directory(servers, compare):
    user = plugin("", command="./bin/login", args=None, env=None)
    files = {"sub/config": config(servers, user), "sub/bin/login": "#!/bin/sh\ncat answer"}
    assert compare(files | {"answer": answer(token="one")}, KUBECONFIG="sub/config") == seen(ONE)


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ({"tokenFile": "token"}, TWO),
        ({"token": "one", "tokenFile": "token"}, TWO),
        ({"token": "one", "tokenFile": "missing"}, ONE),
        ({"token": "one", "tokenFile": "empty"}, ONE),
        ({"token": "", "tokenFile": "token"}, TWO),
        ({"tokenFile": "missing"}, REFUSED),
        ({"tokenFile": "empty"}, REFUSED),
        ({"token": "on\ne"}, REFUSED),
        ({"username": "zoë", "password": "a:b"}, {"authorization": "Basic em/DqzphOmI="}),
        ({"token": "one", "as": "zoë"}, ONE | {"impersonate-user": "zoë"}),
        (
            {"token": "one", "as": "jo", "as-uid": "7", "as-groups": ["x", "z"], "as-user-extra": {"a/b": ["1", "2"]}},
            ONE
            | {"impersonate-user": "jo", "impersonate-uid": "7", "impersonate-group": "x, z"}
            | {"impersonate-extra-a%2fb": "1, 2"},
        ),
        ({"token": "one", "as-groups": ["x"]}, REFUSED),
        (printing(token="two"), TWO),
        (printing(token="two", expirationTimestamp="2001-01-01T00:00:00Z"), TWO),
        (printing(token="two") | {"as": "jo"}, TWO | {"impersonate-user": "jo"}),
        (printing(token="two") | {"token": "one"}, ONE),
        (printing(token="two") | {"username": "a", "password": "b"}, {"authorization": "Basic YTpi"}),
        (printing(), REFUSED),
        (printing("client.authentication.k8s.io/v1", token="two"), REFUSED),
        (plugin("echo hello"), REFUSED),
        (plugin(f"echo '{answer(token='two')}'; exit 1"), REFUSED),
        (plugin(f"echo '{answer(token='two')}'; echo note >&2"), TWO),
        (plugin(f"echo '{answer(token='two')}'", interactiveMode="Always"), REFUSED),
        (plugin("", command="no-such-program"), REFUSED),
        ({"auth-provider": {"name": "azure", "config": {"access-token": "one"}}}, REFUSED),
    ],
)
def test_users(servers, compare, user, expected):
    assert compare({"config": config(servers, user), "token": " two\r\n", "empty": "\n"}) == seen(expected)


def test_client_certificates(servers, compare):
    cert, key = servers.client.cert, servers.client.key
    own = {"client-certificate-data": encoded(cert), "client-key-data": encoded(key)}
    issued = printing(clientCertificateData=cert.read_text(), clientKeyData=key.read_text())
    for user in (own, issued, own | printing(token="two")):
        assert compare({"config": config(servers, user)}) == seen({"certificate": "jane"})
    assert compare({"config": config(servers, own | {"client-key-data": encoded(servers.ca.key)})}) is REFUSED


@pytest.mark.parametrize("provide", [False, True])
def test_what_a_plugin_is_told(servers, compare, provide):
    script = f"""echo "$KUBERNETES_EXEC_INFO" | head -1 >> told; echo '{answer(token="one")}'"""
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"at": date(2030, 1, 1)}}
    cluster = {"tls-server-name": "api.test", "extensions": [extension]}
    assert compare({"config": config(servers, plugin(script, provideClusterInfo=provide), cluster)}) == seen(ONE)
    by_kubectl, by_us = map(json.loads, Path("told").read_text().splitlines())
    assert by_us == by_kubectl
    assert (by_us["apiVersion"], "cluster" in by_us["spec"]) == (EXEC_VERSION, provide)


@pytest.mark.parametrize("expiry", [1, 4e9])
def test_oidc_tokens_are_refreshed_and_saved(servers, compare, expiry):
    provider = {
        "idp-issuer-url": servers.b.url,
        "idp-certificate-authority": str(servers.ca.cert),
        "client-id": "a",
        "client-secret": "b",
        "id-token": jwt("stored", expiry),
        "refresh-token": "first",
    }
    outcome = compare({"config": config(servers, {"auth-provider": {"name": "oidc", "config": provider}})})

    if expiry == 1:
        assert outcome.pop("refresh") == ("refresh_token", "first", "Basic YTpi")
        provider |= {"id-token": jwt("refreshed", 4e9), "refresh-token": "rotated"}
    assert outcome == seen({"authorization": f"Bearer {provider['id-token']}"})
    assert yaml.safe_load(Path("config").read_text())["users"][0]["user"]["auth-provider"]["config"] == provider
    assert Path("config").stat().st_mode & 0o777 == 0o700


CA = "certificate-authority-data"
PRIVATE = {"server": "https://localhost:{a}"}


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        ({"server": "https://127.0.0.1:{a}/k8s/c-1/"}, ONE | {"path": "/k8s/c-1/version"}),
        ({"server": "https://a:b@127.0.0.1:{a}"}, {"authorization": "Basic YTpi"}),
        ({"server": "http://127.0.0.1:{plain}"}, {"server": "plain"}),
        ({"server": "127.0.0.1:{plain}", CA: ""}, {"server": "plain"}),
        ({"tls-server-name": "api.test"}, ONE),
        ({"tls-server-name": "other.test"}, REFUSED),
        ({CA: ""}, REFUSED),
        ({CA: "", "insecure-skip-tls-verify": True}, ONE),
        ({CA: "{other_ca}"}, REFUSED),
        ({CA: "aGVsbG8="}, REFUSED),
        ({CA: "a"}, REFUSED),
        ({CA: "{intermediate}", "server": "https://127.0.0.1:{delegated}"}, ONE | {"server": "delegated"}),
        ({"proxy-url": "http://127.0.0.1:{proxy}"}, ONE | {"proxy": "connect @127.0.0.1"}),
        ({"proxy-url": "http://me:p%40%C3%A4@127.0.0.1:{proxy}"}, ONE | {"proxy": "connect me:p@ä@127.0.0.1"}),
        ({"proxy-url": "https://me:pw@127.0.0.1:{tls_proxy}"}, ONE | {"proxy": "connect me:pw@127.0.0.1"}),
        ({"proxy-url": "socks5://127.0.0.1:{proxy}"}, ONE | {"proxy": "socks @127.0.0.1"}),
        (PRIVATE | {"proxy-url": "socks5://me:p%40@127.0.0.1:{proxy}"}, ONE | {"proxy": "socks me:p@@localhost"}),
        ({"proxy-url": "ftp://127.0.0.1:{proxy}"}, REFUSED),
    ],
)
def test_clusters(servers, compare, cluster, expected):
    values = {name: getattr(servers, name).port for name in ("a", "plain", "delegated", "proxy", "tls_proxy")}
    values |= {name: encoded(getattr(servers, name).cert) for name in ("other_ca", "intermediate")}
    cluster = {key: value.format(**values) if isinstance(value, str) else value for key, value in cluster.items()}
    assert compare({"config": config(servers, cluster=cluster)}, NO_PROXY="*") == seen(expected)


@pytest.mark.parametrize(
    ("host", "env", "is_proxied"),
    [
        (UNSPECIFIED, {"HTTPS_PROXY": "http://{proxy}"}, True),
        (UNSPECIFIED, {"https_proxy": "{proxy}"}, True),
        (UNSPECIFIED, {"HTTPS_PROXY": "{proxy}", "https_proxy": "http://127.0.0.1:9"}, True),
        (UNSPECIFIED, {"HTTP_PROXY": "{proxy}", "ALL_PROXY": "{proxy}"}, False),
        (UNSPECIFIED, {"HTTPS_PROXY": "{proxy}", "NO_PROXY": "*"}, False),
        (UNSPECIFIED, {"HTTPS_PROXY": "{proxy}", "no_proxy": "a.test, 0.0.0.0/8"}, False),
        (UNSPECIFIED, {"HTTPS_PROXY": "{proxy}", "NO_PROXY": "0.0.0.0:{port}"}, False),
        (UNSPECIFIED, {"HTTPS_PROXY": "{proxy}", "NO_PROXY": "0.0.0.0:1,10.0.0.0/8,,::1"}, True),
        ("127.0.0.1", {"HTTPS_PROXY": "{proxy}"}, False),
        ("localhost", {"HTTPS_PROXY": "{proxy}"}, False),
    ],
)
def test_the_environments_proxy(servers, compare, host, env, is_proxied):
    cluster = {"server": f"https://{host}:{servers.a.port}", "tls-server-name": "api.test"}
    env = {
        name: text.format(proxy=f"127.0.0.1:{servers.proxy.port}", port=servers.a.port) for name, text in env.items()
    }
    expected = ONE | ({"proxy": f"connect @{host}"} if is_proxied else {})
    assert compare({"config": config(servers, cluster=cluster)}, **env) == seen(expected)
