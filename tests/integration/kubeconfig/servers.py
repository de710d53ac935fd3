"""Servers and proxies on loopback that record how a client reached them."""

import base64
import contextlib
import ipaddress
import json
import select
import socket
import socketserver
import ssl
import threading
from datetime import datetime, timedelta, timezone
from http.client import parse_headers
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Certificate:
    """As bare as old clusters' are: no key identifiers or key usage, which Python 3.13 demands by default."""

    def __init__(self, folder, name, issuer=None, extension=None):
        self.name, self.private = x509.Name.from_rfc4514_string(f"CN={name}"), ec.generate_private_key(ec.SECP256R1())
        issuer, now, day = issuer or self, datetime.now(timezone.utc), timedelta(days=1)
        builder = x509.CertificateBuilder(
            issuer.name, self.name, self.private.public_key(), x509.random_serial_number()
        ).add_extension(extension or x509.BasicConstraints(True, None), critical=False)
        signed = builder.not_valid_before(now - day).not_valid_after(now + day).sign(issuer.private, hashes.SHA256())
        pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
        self.cert, self.key = folder / f"{name}.crt", folder / f"{name}.key"
        self.cert.write_bytes(signed.public_bytes(pem))
        self.key.write_bytes(self.private.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def jwt(subject, expiry):
    claims = base64.urlsafe_b64encode(json.dumps({"sub": subject, "exp": expiry}).encode()).decode().rstrip("=")
    return f"e30.{claims}.c2ln"


class _ApiServer(BaseHTTPRequestHandler):
    """Is an OIDC issuer too."""

    def do_GET(self):
        if self.path.endswith("/openid-configuration"):
            return self.reply({"token_endpoint": f"{self.server.url}/token"})
        seen = {"server": self.server.name, "path": self.path.partition("?")[0]}
        if isinstance(self.connection, ssl.SSLSocket) and (peer := self.connection.getpeercert()):
            seen["certificate"] = peer["subject"][0][0][1]
        for name in map(str.lower, self.headers):
            if name.startswith(("authorization", "impersonate-")):
                seen[name] = ", ".join(self.headers.get_all(name)).encode("latin-1").decode()
        self.server.seen.update(seen)
        return self.reply({"major": "1", "minor": "34", "gitVersion": "v1.34.0"})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.server.seen["refresh"] = (form["grant_type"], form["refresh_token"], self.headers["Authorization"])
        self.reply({"access_token": "unused", "id_token": jwt("refreshed", 4e9), "refresh_token": "rotated"})

    def reply(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(json.dumps(body)))
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


class _Proxy(socketserver.StreamRequestHandler):
    """Speaks CONNECT and SOCKS5, and whatever it is asked for, connects only to the server `a`."""

    def handle(self):
        handshake = self.socks if self.rfile.peek(1)[:1] == b"\x05" else self.connect
        self.server.seen["proxy"] = handshake()
        with socket.create_connection(self.server.upstream) as upstream:
            other = {self.connection: upstream, upstream: self.connection}
            while data := (source := select.select(other, [], [])[0][0]).recv(1 << 16):
                other[source].sendall(data)

    def connect(self):
        host = self.rfile.readline().split()[1].decode().rpartition(":")[0]
        credentials = parse_headers(self.rfile).get("Proxy-Authorization", "").removeprefix("Basic ")
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return f"connect {base64.b64decode(credentials).decode()}@{host}"

    def socks(self):
        def field():
            return self.rfile.read(self.rfile.read(1)[0])

        credentials = b""
        self.rfile.read(1)
        wants_password = 2 in field()
        self.wfile.write(b"\x05\x02" if wants_password else b"\x05\x00")
        if wants_password:
            self.rfile.read(1)
            credentials = field() + b":" + field()
            self.wfile.write(b"\x01\x00")
        host = field().decode() if self.rfile.read(4)[3] == 3 else socket.inet_ntoa(self.rfile.read(4))
        self.rfile.read(2)
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        return f"socks {credentials.decode()}@{host}"


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def handle_error(self, *details):
        """Clients refuse certificates on purpose."""


class Servers(contextlib.ExitStack):
    """`seen` describes the last request."""

    def __init__(self, folder):
        super().__init__()
        self.seen = {}
        self.ca, self.other_ca = Certificate(folder, "ca"), Certificate(folder, "other-ca")
        self.intermediate = Certificate(folder, "intermediate", self.ca)
        self.client = Certificate(folder, "jane", self.ca, x509.BasicConstraints(False, None))
        names = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("localhost"), x509.DNSName("api.test")]
        own, delegated = (
            Certificate(folder, name, issuer, x509.SubjectAlternativeName(names))
            for name, issuer in (("own", self.ca), ("delegated", self.intermediate))
        )
        self.a, self.b = self._start("a", _ApiServer, own), self._start("b", _ApiServer, own)
        self.delegated, self.plain = self._start("delegated", _ApiServer, delegated), self._start("plain", _ApiServer)
        self.proxy, self.tls_proxy = self._start("proxy", _Proxy), self._start("tls-proxy", _Proxy, own)
        self.proxy.upstream = self.tls_proxy.upstream = self.a.server_address

    def _start(self, name, handler, certificate=None):
        server = self.enter_context(_Server(("127.0.0.1", 0), handler))
        server.name, server.seen, server.port = name, self.seen, server.server_address[1]
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.cert, certificate.key)
            context.load_verify_locations(self.ca.cert)
            context.verify_mode = ssl.CERT_OPTIONAL
            server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self.callback(server.shutdown)
        return server
