"""Keeps `helm uninstall` from deleting what an adopted install still needs.

Helm deletes by name whatever its record of the release lists, and looks for its keep policy only in that record.
"""

from __future__ import annotations

import re
from typing import Any

from ..._cluster_autoscaler.install import Install
from ..._kube.client import Kube
from ..._kube.helm import RELEASE_NAME, RELEASE_NAMESPACE, decode_release, encode_release, find_records, latest_record
from ..._kube.objects import Manifest, references, title_of, with_metadata
from .changes import Change

_KEEP = {"helm.sh/resource-policy": "keep"}
_RELEASE = (RELEASE_NAMESPACE, RELEASE_NAME)


def plan_keep_policies(
    kube: Kube, changes: list[Change], wanted: list[Manifest], new: Install
) -> tuple[list[Change], list[str]]:
    """Plans to mark what the new install needs with Helm's keep policy. Also returns advice for each release."""
    needed = set(map(title_of, wanted + references(new)))
    needed |= {f"Namespace {new.namespace}", f"PriorityClass {new.pod_spec.get('priorityClassName')}"}
    annotations = [each.before["metadata"].get("annotations") or {} for each in changes if each.before]
    releases = {tuple(each[key] for key in _RELEASE) for each in annotations if each.keys() >= set(_RELEASE)}
    updates, notes = [], []
    for namespace, name in sorted(releases):
        # Flux keeps the record in another namespace than the objects.
        records = find_records(kube, None, name=name)
        if record := latest_record(each for each in records if decode_release(each)["namespace"] == namespace):
            release = decode_release(record)
            documents = re.split(r"^---[ \t]*\n", release["manifest"], flags=re.MULTILINE)
            manifest = "---\n".join(_with_keep_policy(each, namespace, needed) for each in documents)
            if manifest != release["manifest"]:
                updates.append(_update(record, release | {"manifest": manifest}))
            notes.append(
                f"An upgrade of the Helm release {name} would bring the old autoscaler back. Once the new one works, "
                f"run `helm uninstall -n {record['metadata']['namespace']} {name}`. It leaves what the new one needs."
            )
        else:
            notes.append(
                f"No Secret holds the Helm release {name}. Uninstalling it may delete objects that the new "
                "autoscaler needs, so deploy again afterwards."
            )
    return updates, notes


def _with_keep_policy(document: str, namespace: str, needed: set[str]) -> str:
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


def _update(record: Manifest, release: dict[str, Any]) -> Change:
    data = {"release": encode_release(release)}
    metadata = {key: record["metadata"][key] for key in ("name", "namespace")}
    manifest = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}
    return Change("Update", manifest, record, record | {"data": data})
