"""A small threaded HTTP server on a free loopback port."""

import contextlib
import socket
import ssl
import threading
import traceback
from collections.abc import Iterable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes


@dataclass
class Reply:
    status: int
    body: bytes | Iterable[bytes]
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):  # clients are killed on purpose
            super().handle()

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            reply = self.server.answer(Request(self.command, self.path, self.headers, body))
        except Exception:
            traceback.print_exc()
            reply = Reply(500, traceback.format_exc().encode())
        if reply is None:
            self.close_connection = True
            return
        self.send_response(reply.status)
        whole = isinstance(reply.body, bytes)
        framing = {"Content-Length": len(reply.body)} if whole else {"Transfer-Encoding": "chunked"}
        for name, value in (reply.headers | framing).items():
            self.send_header(name, value)
        self.end_headers()
        if whole:
            self.wfile.write(reply.body)
            return
        for chunk in filter(None, reply.body):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    """Serves `answer(request)`, which returns a Reply, or None to drop the connection."""

    request_queue_size = 256

    def __init__(self, answer, certificates=None):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.socket.bind(self.server_address)
        self.server_activate()
        self.answer, self.port = answer, self.socket.getsockname()[1]
        self.url = f"{'https' if certificates else 'http'}://127.0.0.1:{self.port}"
        if certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates.cert, certificates.key)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(1,), daemon=True).start()

    def close(self):
        with contextlib.suppress(OSError):  # wakes the loop without waiting for its next poll
            socket.socket.shutdown(self.socket, socket.SHUT_RDWR)
        self.shutdown()
        self.server_close()
