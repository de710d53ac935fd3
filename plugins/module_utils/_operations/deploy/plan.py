"""Plans the changes to objects. Each is checked by a server-side dry run, so a bad one fails before any write."""

from __future__ import annotations

from ..._cluster_autoscaler import marks
from ..._cluster_autoscaler.install import Install
from ..._errors import NodefitError
from ..._kube.client import Kube, KubeError, tolerating
from ..._kube.objects import Manifest, apply, find_labelled, path_of, references, title_of, with_metadata
from ..._options.deploy import DeployOptions
from ..._options.schedule import ScheduleOptions
from ..._threads import concurrently
from .changes import Change, comparable, installer_marks

_ADD_ONS = {
    "ServiceMonitor": "Install the Prometheus Operator, or turn service_monitor off.",
    "PrometheusRule": "Install the Prometheus Operator, or turn alert_rules off.",
    "VerticalPodAutoscaler": "Install the Vertical Pod Autoscaler, or turn vertical_pod_autoscaler off.",
}


def plan_rollout(kube: Kube, options: DeployOptions, wanted: list[Manifest], installs: list[Install]) -> list[Change]:
    """The changes that install `wanted`. The old `installs` are deleted just before it starts, so two never run."""
    require_references(kube, options.namespace, options)
    new_namespace, *planned = plan_objects(kube, options.namespace, wanted, options.adopt, marks.LABELS)
    titles = set(map(title_of, wanted))
    changes = [new_namespace] if new_namespace else []
    for manifest, change in zip(wanted, planned, strict=True):
        if manifest["kind"] == "Deployment":
            changes += [deletion(each.workload) for each in installs if title_of(each.workload) not in titles]
        changes += [_adopting(change)] if change else []
    return changes


def _adopting(change: Change) -> Change:
    """Turns an update of another installer's object, which is always a service account, into an adoption."""
    if change.verb != "Update" or not (change.before and change.after) or marks.is_ours(change.before):
        return change
    wanted, metadata = change.manifest["metadata"], change.after["metadata"]
    parts = {
        part: {key: value for key, value in metadata.get(part, {}).items() if key not in gone} | wanted.get(part, {})
        for part, gone in installer_marks(change.before).items()
    }
    return Change("Adopt", change.manifest, change.before, with_metadata(change.after, **parts))


def plan_objects(
    kube: Kube, namespace: str, wanted: list[Manifest], adopt: bool, labels: dict[str, str]
) -> list[Change | None]:
    """The change for the namespace, then one for each object, or None. An object without `labels` is not nodefit's."""
    namespace_object = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
    has_namespace = kube.find(path_of(namespace_object)) is not None
    planned = concurrently(lambda manifest: _plan(kube, manifest, has_namespace, adopt, labels), wanted)
    return [None if has_namespace else Change("Create", namespace_object, after=namespace_object), *planned]


def require_references(kube: Kube, namespace: str, options: DeployOptions | ScheduleOptions) -> None:
    if not options.create_service_account:
        _require(kube, "service account", namespace, options.service_account, "create_service_account")
    if options.credentials_secret:
        _require(kube, "secret", namespace, options.credentials_secret, "credentials_secret")


def require_movable(kube: Kube, wanted: list[Manifest], new: Install, installs: list[Install]) -> None:
    """Fails if a move to another namespace would leave behind a Secret or other object that the pod needs."""
    made = set(map(title_of, wanted))
    left = (each for old in installs if old.namespace != new.namespace for each in references(old))
    moved = {title_of(with_metadata(each, namespace=new.namespace)) for each in left}
    for each in references(new):
        if title_of(each) in moved - made and not kube.find(path_of(each)):
            raise NodefitError(f"The pod needs {title_of(each)}. Copy it to that namespace, or keep the old namespace.")


def plan_pruning(kube: Kube, options: DeployOptions, ours: list[Install], keep: list[Manifest]) -> list[Change]:
    """Plans to delete nodefit's objects that are not in `keep`, starting with the Deployment."""
    owned = find_labelled(kube, marks.LABELS, {options.namespace, *(each.namespace for each in ours)})
    return sorted(plan_deletions(owned, keep), key=lambda each: each.manifest["kind"] != "Deployment")


def plan_deletions(owned: list[Manifest], keep: list[Manifest]) -> list[Change]:
    """Plans to delete the objects that are not in `keep`, in the reverse order of their creation."""
    kept = set(map(title_of, keep))
    # Controllers copy labels to what they make, such as a service account's token.
    made = (each for each in reversed(owned) if not each["metadata"].get("ownerReferences"))
    return [deletion(each) for each in made if title_of(each) not in kept]


def deletion(live: Manifest) -> Change:
    return Change("Delete", live, before=live)


def _require(kube: Kube, kind: str, namespace: str, name: str, option: str) -> None:
    if not kube.find(f"/api/v1/namespaces/{namespace}/{kind.replace(' ', '')}s/{name}"):
        raise NodefitError(f"There is no {kind} {namespace}/{name}. Create it first, or change the option {option}.")


def _plan(kube: Kube, manifest: Manifest, has_namespace: bool, adopt: bool, labels: dict[str, str]) -> Change | None:
    live = kube.find(path_of(manifest))
    is_foreign = live is not None and not marks.is_ours(live, labels)
    if is_foreign and not adopt:
        alternative = ", or create_service_account to false to use it" * (manifest["kind"] == "ServiceAccount")
        raise NodefitError(
            f"{title_of(manifest)} exists, and nodefit did not make it. Set adopt to take it over{alternative}."
        )
    # Another installer's object is replaced, since an apply would keep its extra fields. A service account is not,
    # since deleting it revokes its tokens and loses what others have added.
    if live and not (is_foreign and manifest["kind"] != "ServiceAccount"):
        with tolerating(422):  # it may be valid as a new object: some fields cannot change
            after = apply(kube, manifest, dryRun="All")
            return Change("Update", manifest, live, after) if comparable(after) != comparable(live) else None
    dry_run_metadata = {"name": "nodefit-dry-run"} if live else {}
    if not has_namespace and "namespace" in manifest["metadata"]:
        dry_run_metadata = {"name": "nodefit-dry-run", "namespace": "kube-system"}
    accepted = _check_new(kube, with_metadata(manifest, **dry_run_metadata), title_of(manifest))
    # With the server's defaults, it can be compared with the Deployment that it succeeds.
    after = manifest | {"spec": accepted["spec"]} if manifest["kind"] == "Deployment" else manifest
    return Change("Replace" if live else "Create", manifest, live, after)


def _check_new(kube: Kube, manifest: Manifest, title: str) -> Manifest:
    kind = manifest["kind"]
    try:
        with tolerating(*([404] if kind.endswith("Binding") else [])):  # its role may be yet to come
            return apply(kube, manifest, dryRun="All")
        return manifest
    except KubeError as error:
        if error.status == 404 and kind in _ADD_ONS:
            raise NodefitError(f"The cluster does not serve the kind {kind}. {_ADD_ONS[kind]}") from error
        # Server-side apply answers an unknown field with 500.
        if error.status in (400, 422) or (error.status == 500 and "typed patch" in error.cause):
            message = f"Kubernetes would not accept {title}: {error.cause}. Correct the option that sets it."
            raise NodefitError(message) from error
        raise
