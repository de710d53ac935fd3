"""Pods in the API server's binary form. The product's schema encodes them, and the sandbox checks that schema."""

import msgspec

from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.protobuf import parse_pod

MAGIC = b"k8s\0"


def pod(manifest):
    return parse_pod(msgspec.json.encode(manifest)).SerializePartialToString()


def pod_list(pods, version):
    metadata = _field(1, _field(2, str(version).encode()))
    return MAGIC + _field(2, metadata + b"".join(_field(2, each) for each in pods))


def pod_event(kind, pod):
    event = _field(1, kind.encode()) + _field(2, _field(1, MAGIC + _field(2, pod)))
    return len(event).to_bytes(4, "big") + event


def _field(number, content):
    head, length = [number << 3 | 2], len(content)
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    return bytes([*head, length]) + content
