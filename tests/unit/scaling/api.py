"""Serves objects to the readers as an API server would, and builds the commonest ones."""

import msgspec

from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.pods import PodReader


class Api:
    """Keywords are the plural names of lists."""

    def __init__(self, minor=34, **lists):
        self.minor, self._lists = minor, lists

    def items(self, path, kind, **query):
        return msgspec.json.decode(msgspec.json.encode(self._lists.get(path.rpartition("/")[2], [])), type=list[kind])

    def find(self, path, kind):
        *__, namespace, plural, name = path.split("/")
        items = self.items(plural, kind)
        return next(
            (each for each in items if (each.metadata.namespace, each.metadata.name) == (namespace, name)), None
        )

    def paged(self, path, decode, accept, **query):
        return decode(msgspec.json.encode({"metadata": {}, "items": self._lists[path.rpartition("/")[2]]}))[0]


def container(name="main", restart=None, **requests):
    return {"name": name, "resources": {"requests": requests}} | ({"restartPolicy": restart} if restart else {})


def pod(name="web", status=None, labels=None, **spec):
    metadata = {"name": name, "namespace": "default", "uid": f"uid-{name}", "labels": labels or {}}
    return {"metadata": metadata, "spec": {"containers": [container()]} | spec, "status": status or {}}


def read_pods(*pods, minor=34):
    return PodReader(Api(minor, pods=pods)).read()


def read_shape(minor=34, **fields):
    return read_pods(pod(**fields), minor=minor)[0].pod_class
