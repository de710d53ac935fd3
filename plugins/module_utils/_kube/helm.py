"""The Secrets in which Helm records each revision of a release."""

from __future__ import annotations

import gzip
import json
from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import Any

from .client import Kube
from .objects import Manifest, label_selector

# Annotations that Helm puts on each object of a release.
RELEASE_NAME, RELEASE_NAMESPACE = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"


def find_records(kube: Kube, namespace: str | None, **labels: str) -> list[Manifest]:
    path = f"/api/v1/namespaces/{namespace}/secrets" if namespace else "/api/v1/secrets"
    found = kube.items(path, labelSelector=label_selector({"owner": "helm", **labels}))
    return [{"apiVersion": "v1", "kind": "Secret", **each} for each in found]


def latest_record(records: Iterable[Manifest]) -> Manifest | None:
    return max(records, key=lambda each: int(each["metadata"]["labels"]["version"]), default=None)


def decode_release(record: Manifest) -> dict[str, Any]:
    # Helm's own base64 lies inside the Secret's.
    return dict(json.loads(gzip.decompress(b64decode(b64decode(record["data"]["release"])))))


def encode_release(release: dict[str, Any]) -> str:
    return b64encode(b64encode(gzip.compress(json.dumps(release).encode()))).decode()
