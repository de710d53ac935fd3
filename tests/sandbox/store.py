"""Direct access to etcd, for what is too slow through the API server: resetting and bulk loading."""

import time
from base64 import b64decode, b64encode

import urllib3

# What the API server keeps up to date by itself.
SELF_MANAGED = tuple(
    f"/registry/{prefix}".encode()
    for prefix in (
        "apiregistration.k8s.io/",
        "configmaps/kube-system/extension-apiserver-authentication",
        "configmaps/kube-system/kube-apiserver-",
        "flowschemas/",
        "ipaddresses/",
        "leases/kube-system/apiserver-",
        "masterleases/",
        "peerserverleases/",
        "prioritylevelconfigurations/",
        "ranges/",
        "servicecidrs/",
        "services/specs/default/kubernetes",
    )
)
# Owners go before what they own, or their controllers would make it again.
OWNERS = (
    (b"/registry/deployments/", b"/registry/cronjobs/"),
    (b"/registry/replicasets/", b"/registry/daemonsets/", b"/registry/statefulsets/", b"/registry/jobs/"),
    (b"/registry/",),
)
BATCH = 250


def _text(data):
    return b64encode(data).decode()


class Store:
    def __init__(self, url):
        self._pool = urllib3.connection_from_url(url, retries=False, timeout=300)
        self._baseline, self._revisions = {}, {}

    def get(self, key):
        return b64decode(self._call("range", {"key": _text(key)})["kvs"][0]["value"])

    def put(self, pairs):
        operations = [{"requestPut": {"key": _text(key), "value": _text(value)}} for key, value in pairs]
        for start in range(0, len(operations), BATCH):
            self._call("txn", {"success": operations[start : start + BATCH]})

    def remember(self):
        """Take what the cluster holds now as the state that `restore` returns to."""
        entries = self._entries()
        self._baseline = {key: b64decode(entry["value"]) for key, entry in entries.items()}
        self._revisions = {key: entry["mod_revision"] for key, entry in entries.items()}

    def restore(self):
        """Remove every later object, finalizers or not, and put back what was changed.

        Each change gets its own revision. A controller whose watch was cut resumes after the last revision that it
        saw, so it would miss the rest of a transaction, and go on counting pods that have gone.
        """
        entries = self._entries(keys_only=True)
        changed = [key for key, seen in self._revisions.items() if entries.get(key, {}).get("mod_revision") != seen]
        while extra := entries.keys() - self._baseline.keys():
            for prefixes in OWNERS:
                if batch := {key for key in extra if key.startswith(prefixes)}:
                    for key in batch:
                        self._call("deleterange", {"key": _text(key)})
                    extra -= batch
                    time.sleep(0.04)
            entries = self._entries(keys_only=True)
        for key in changed:
            self.put([(key, self._baseline[key])])
        if changed:
            self.remember()

    def _entries(self, **options):
        found = self._call("range", {"key": _text(b"/registry/"), "range_end": _text(b"/registry0")} | options)
        entries = ((b64decode(entry["key"]), entry) for entry in found["kvs"])
        return {key: entry for key, entry in entries if not key.startswith(SELF_MANAGED)}

    def _call(self, method, body):
        response = self._pool.request("POST", f"/v3/kv/{method}", json=body)
        if response.status != 200:
            raise RuntimeError(f"etcd refused {method}: {response.data.decode()}")
        return response.json()
