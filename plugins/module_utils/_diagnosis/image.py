"""Checks that the image suits the cluster's version and cloud, and that the container starts its binary."""

from __future__ import annotations

from collections.abc import Iterator

from .._cluster_autoscaler.command_line import value_of
from .._cluster_autoscaler.install import Install
from .._cluster_autoscaler.releases import REPOSITORY, image_of, known_fault, kubernetes_for, release_for
from .._cluster_autoscaler.versions import Version, split_image
from .commands import change, patch_container
from .findings import Finding, finding


def version_match(install: Install, version: Version, kubernetes: Version) -> Iterator[Finding]:
    made_for = kubernetes_for(version)
    if made_for.base == kubernetes.base:
        return
    # From 1.35 it waits for resource.k8s.io/v1, and before 1.22 it watches budgets by an API that 1.25 dropped.
    cannot_work = (version.within("1.35") and kubernetes.within("..1.33")) or (
        version.within("..1.21") and kubernetes.within("1.25")
    )
    release = release_for(kubernetes)
    yield finding(
        "version-mismatch",
        [f"{install} runs {install.image}.", f"The cluster runs Kubernetes {kubernetes}."],
        f"Cluster Autoscaler {version} is made for Kubernetes {made_for.series}, not {kubernetes.series}"
        + (", and needs an API that this cluster does not serve." if cannot_work else "."),
        f"{_use(install, release)} Apply that release's RBAC rules with it." if release else "",
        "critical" if cannot_work else None,
    )


def release_faults(install: Install, version: Version) -> Iterator[Finding]:
    repository, tag = split_image(install.image)
    evidence = [f"{install} runs {install.image}."]
    if fault := known_fault(version):
        sound = release_for(kubernetes_for(version))
        summary = f"Cluster Autoscaler {version} has a known fault: {fault}."
        yield finding("release-broken", evidence, summary, _use(install, sound) if sound else "")
    if repository == REPOSITORY and not tag.startswith("v") and "@" not in install.image:
        summary = f"There is no tag {tag}: published tags start with a v."
        yield finding("image-pull-failed", evidence, summary, _use(install, version))


def entry_point(install: Install, version: Version) -> Iterator[Finding]:
    """Finds a container that does not start the binary. Upstream's image has no entry point, but others may."""
    command, arguments = (install.container.get(key) or [] for key in ("command", "args"))
    program = str([*command, *arguments, "/cluster-autoscaler"][0])
    is_absent = program.startswith("-") or (version.within("1.16") and program.endswith(("sh", "/env")))
    if is_absent and split_image(install.image)[0] == REPOSITORY:
        fix = "" if command else patch_container(install, command=["/cluster-autoscaler"])
        yield finding("command-missing", [f"{install} runs {program.partition('=')[0]} as its program."], fix=fix)


def cloud_provider(install: Install, cloud_of_nodes: str) -> Iterator[Finding]:
    """Checks --cloud-provider against the scheme of the nodes' provider IDs, if that is known."""
    given = install.flags
    provider = value_of(given, "cloud-provider")
    discovers_aws = any(spec.startswith("asg:") for spec in given.get("node-group-auto-discovery", ()))
    cloud = cloud_of_nodes or ("aws" if discovers_aws else "")
    if provider != cloud and {provider, cloud} <= {"aws", "azure", "gce"}:
        how = "passes" if "cloud-provider" in given else "defaults to"
        yield finding(
            "cloud-provider-wrong",
            [f"{install} {how} --cloud-provider={provider}."],
            f"The autoscaler uses the provider {provider}, but the cluster is on {cloud}.",
            f"Set `--cloud-provider={cloud}`.",
        )


def _use(install: Install, release: Version) -> str:
    return change(install, "set image", f"{install.container.get('name')}={image_of(release)}")
