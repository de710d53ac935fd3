"""A raw JSON client for the API server."""

import copy
import json
import time
from datetime import datetime, timezone
from urllib.parse import urlencode

import urllib3

PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "json": "application/json-patch+json",
    "apply": "application/apply-patch+yaml",
}


class KubeError(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status, self.message = status, message


def timestamp():
    return f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%SZ}"


def pod_path(pod):
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def wait(predicate, timeout=60, what=None):
    """Poll until `predicate()` is true, and return its value."""
    deadline, pause = time.monotonic() + timeout, 0.02
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what or predicate}")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.25)
    return value


class Kube:
    def __init__(self, url, token, ca):
        self.url, self.token = url, token
        self.pool = urllib3.connection_from_url(url, ca_certs=str(ca), maxsize=32, retries=False, timeout=120)
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def acting_as(self, user):
        other = copy.copy(self)
        other._headers = self._headers | {"Impersonate-User": user}
        return other

    def open(self, method, path, body=None, query=None, headers=None, **options):
        url = f"{path}?{urlencode(query)}" if query else path
        data = None if body is None else json.dumps(body).encode()
        response = self.pool.urlopen(method, url, data, self._headers | (headers or {}), **options)
        if response.status >= 400:
            is_json = "json" in response.headers.get("Content-Type", "")
            raise KubeError(response.status, response.json().get("message") if is_json else response.data.decode())
        return response

    def get(self, path, **query):
        return self.open("GET", path, query=query).json()

    def text(self, path, **query):
        return self.open("GET", path, query=query).data.decode()

    def find(self, path):
        """The object, or None if it does not exist."""
        try:
            return self.get(path)
        except KubeError as error:
            if error.status != 404:
                raise
            return None

    def items(self, path, **query):
        return self.get(path, **query)["items"] or []

    def create(self, path, body, **query):
        return self.open("POST", path, body, query).json()

    def replace(self, path, body, **query):
        return self.open("PUT", path, body, query).json()

    def patch(self, path, body, kind="merge", **query):
        return self.open("PATCH", path, body, query, {"Content-Type": PATCH_TYPES[kind]}).json()

    def delete(self, path, body=None, **query):
        return self.open("DELETE", path, body, query).json()

    def watch(self, path, **query):
        """The lines of a watch, undecoded."""
        response = self.open("GET", path, query=query | {"watch": "true"}, preload_content=False, timeout=None)
        rest = b""
        for chunk in response.stream():
            *lines, rest = (rest + chunk).split(b"\n")
            yield from lines
