"""A TLS proxy in front of the API server, which logs calls and injects faults."""

import functools
import json
import re
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

import urllib3
import yaml

from .faults import Call
from .web import Reply, Server

RESOURCE_PATH = re.compile(r"/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/[^/]+(?=/))?/([^/]+)(?:/([^/]+))?(/[^/]+)?/?")
VERBS = {"POST": "create", "PUT": "update"}
REASONS = {401: "Unauthorized", 403: "Forbidden", 404: "NotFound", 409: "Conflict", 429: "TooManyRequests"}
FORWARDED = ("Content-Type", "Content-Encoding", "Retry-After", "Warning", "Date")


def start_proxy(kube, certificates, faults):
    def answer(request):
        return faults.run(_describe(request), functools.partial(_forward, kube, request), _refusal)

    return Server(answer, certificates)


def _describe(request):
    url = urlsplit(request.path)
    params = dict(parse_qsl(url.query))
    verb, subject = VERBS.get(request.method, request.method.lower()), url.path
    if found := RESOURCE_PATH.fullmatch(url.path):
        subject = found[1] + (found[3] or "")
        if verb == "get" and not found[2]:
            verb = "watch" if params.get("watch", "").lower() in ("1", "true") else "list"
    kind = request.headers.get("Content-Type", "")
    body = request.body or None
    if body and "protobuf" not in kind:
        body = yaml.safe_load(body) if "yaml" in kind else json.loads(body)
    write = request.method != "GET" and "dryRun" not in params and not subject.endswith("reviews")
    return Call("kube", f"{verb} {subject}", params, write, path=url.path, body=body)


def _forward(kube, request):
    response = kube.pool.urlopen(
        request.method,
        request.path,
        request.body or None,
        dict(request.headers),
        preload_content=False,
        decode_content=False,
        timeout=None,
    )
    headers = {name: response.headers[name] for name in FORWARDED if name in response.headers}
    streaming = re.search(r"[?&](watch|follow)=(1|true)", request.path, re.IGNORECASE)
    return Reply(response.status, _chunks(response) if streaming else response.read(), headers)


def _chunks(response):
    with suppress(urllib3.exceptions.ProtocolError):  # the API server may stop before a watch has ended
        yield from response.stream(decode_content=False)


def _refusal(status, code, message):
    reason = code or REASONS.get(status, "InternalError")
    body = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": status}
    headers = {"Content-Type": "application/json"} | ({"Retry-After": "1"} if status == 429 else {})
    return Reply(status, json.dumps(body | {"reason": reason, "message": message}).encode(), headers)
