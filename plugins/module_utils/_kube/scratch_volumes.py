"""Knows the emptyDir volumes in which common add-ons keep only sockets, caches and temporary files."""

from __future__ import annotations

import re

from .pod_schema import Container, PodSpec

# From the add-ons' own charts and manifests: a pattern for their containers' names or images, and their volumes.
_ADD_ONS = {
    "istio-(proxy|init|validation)|proxyv2": (
        "credential-socket",
        "istio-data",
        "istio-envoy",
        "workload-certs",
        "workload-socket",
    ),
    "istiod|discovery|pilot": ("local-certs",),
    "linkerd-(proxy|init)": ("linkerd-identity-end-entity", "linkerd-proxy-init-xtables-lock"),
    "metrics-server": ("tmp", "tmp-dir"),
    "coredns|kube-dns": ("tmp",),
    "(.+-)?csi-.+|(ebs|efs)-plugin|liveness-?probe|volumemodifier": ("socket-dir",),
    "prometheus-adapter": ("tmp", "tmpfs", "volume-serving-cert"),
    "kubernetes-dashboard(-api|-auth|-web)?|(kubernetes-)?dashboard-metrics-scraper": ("tmp-volume",),
    "argocd(-server|-repo-server|-application(set)?-controller)?": (
        "argocd-home",
        "gpg-keyring",
        "helm-working-dir",
        "plugins",
        "plugins-home",
        "tmp",
        "var-files",
    ),
}
_KNOWN = {volume for volumes in _ADD_ONS.values() for volume in volumes}


def scratch_volumes(spec: PodSpec) -> set[str]:
    """Returns the add-ons' emptyDir volumes that no other container mounts. Any other might keep data there."""
    scratch = _KNOWN.intersection(volume.name for volume in spec.volumes if volume.empty_dir)
    for container in (*spec.containers, *spec.init_containers) if scratch else ():
        scratch -= {mount.name for mount in container.volume_mounts} - _own_scratch(container)
    return scratch


def _own_scratch(container: Container) -> set[str]:
    names = container.name, re.split("[:@]", container.image.rpartition("/")[2])[0]
    own = (volumes for add_on, volumes in _ADD_ONS.items() if any(re.fullmatch(add_on, name) for name in names))
    return set().union(*own)
