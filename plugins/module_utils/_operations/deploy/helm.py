"""Keeps `helm uninstall` from deleting what an adopted install still needs.

Helm deletes by name whatever its record of the release lists, and looks for its keep policy only in that record.
"""

from __future__ import annotations

import base64
import gzip
import json
import re
from typing import Any

from ..._cluster_autoscaler.install import Install
from ..._kube.client import Kube
from ..._kube.objects import Manifest, references, title_of, with_metadata
from .changes import Change

_KEEP = {"helm.sh/resource-policy": "keep"}
_RELEASE = ("meta.helm.sh/release-namespace", "meta.helm.sh/release-name")


def plan_keeping(
    kube: Kube, changes: list[Change], wanted: list[Manifest], new: Install
) -> tuple[list[Change], list[str]]:
    """Changes to the records of the releases that `changes` take objects from, and what to do next with each."""
    needed = set(map(title_of, wanted + references(new)))
    needed |= {f"Namespace {new.namespace}", f"PriorityClass {new.pod_spec.get('priorityClassName')}"}
    annotations = [each.before["metadata"].get("annotations") or {} for each in changes if each.before]
    releases = {tuple(each[key] for key in _RELEASE) for each in annotations if each.keys() >= set(_RELEASE)}
    updates, notes = [], []
    for namespace, name in sorted(releases):
        if record := _latest_record(kube, namespace, name):
            release = _decode(record)
            documents = re.split(r"^---[ \t]*\n", release["manifest"], flags=re.MULTILINE)
            manifest = "---\n".join(_marked(each, namespace, needed) for each in documents)
            if manifest != release["manifest"]:
                updates.append(_update(record, release | {"manifest": manifest}))
            notes.append(
                f"An upgrade of the Helm release {name} would bring the old autoscaler back. Once the new one works, "
                f"run: helm uninstall -n {record['metadata']['namespace']} {name}. It leaves what the new one needs."
            )
        else:
            notes.append(
                f"No Secret holds the Helm release {name}, so uninstalling it may delete objects that the new "
                "autoscaler needs. Deploy again after it."
            )
    return updates, notes


def _latest_record(kube: Kube, namespace: str, name: str) -> Manifest | None:
    """Flux keeps the record in another namespace than the objects."""
    found = kube.items("/api/v1/secrets", labelSelector=f"owner=helm,name={name}")
    records = [{"apiVersion": "v1", "kind": "Secret", **each} for each in found]
    of_release = (each for each in records if _decode(each)["namespace"] == namespace)
    return max(of_release, key=lambda each: int(each["metadata"]["labels"]["version"]), default=None)


def _marked(document: str, namespace: str, needed: set[str]) -> str:
    import yaml

    manifest = yaml.load(document, yaml.CBaseLoader)
    if not manifest or "name" not in manifest.get("metadata", {}):
        return document
    home = manifest["metadata"].get("namespace") or namespace
    titles = {title_of(with_metadata(manifest, namespace=each)) for each in (home, None)}
    annotations = manifest["metadata"].get("annotations") or {}
    if titles.isdisjoint(needed) or _KEEP.items() <= annotations.items():
        return document
    return yaml.safe_dump(with_metadata(yaml.safe_load(document), annotations=annotations | _KEEP))


def _decode(record: Manifest) -> dict[str, Any]:
    """Helm's own base64 lies inside the Secret's."""
    return dict(json.loads(gzip.decompress(base64.b64decode(base64.b64decode(record["data"]["release"])))))


def _update(record: Manifest, release: dict[str, Any]) -> Change:
    data = {"release": base64.b64encode(base64.b64encode(gzip.compress(json.dumps(release).encode()))).decode()}
    metadata = {key: record["metadata"][key] for key in ("name", "namespace")}
    manifest = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}
    return Change("Update", manifest, record, record | {"data": data})
