"""Knows the emptyDir volumes in which common add-ons keep only sockets, caches and temporary files."""

from __future__ import annotations

import re

from .pod_schema import Pod

# From the add-ons' own charts and manifests. These volumes are scratch in any pod.
_ALWAYS = ("istio-data", "istio-envoy", "linkerd-identity-end-entity", "linkerd-proxy-init-xtables-lock")
# These have names that anyone might use. They count only in a pod that has a container, an image or an app label with
# one of the add-on's names.
_BY_ADD_ON = {
    ("istio-proxy", "proxyv2"): ("credential-socket", "workload-certs", "workload-socket"),
    ("istiod", "pilot"): ("local-certs",),
    ("metrics-server",): ("tmp", "tmp-dir"),
    ("coredns", "kube-dns"): ("tmp",),
    ("csi-attacher", "csi-provisioner", "ebs-csi-controller", "efs-csi-controller"): ("socket-dir",),
    ("prometheus-adapter",): ("tmp", "tmpfs", "volume-serving-cert"),
    ("kubernetes-dashboard", "dashboard-metrics-scraper"): ("tmp-volume",),
    ("argocd",): ("argocd-home", "gpg-keyring", "helm-working-dir", "plugins", "plugins-home", "tmp", "var-files"),
}
_APP_LABELS = ("app", "app.kubernetes.io/name", "k8s-app")


def scratch_volumes(pod: Pod) -> set[str]:
    """Returns the names of the pod's emptyDir volumes that are known to hold no data."""
    empty_dirs = {volume.name for volume in pod.spec.volumes if volume.empty_dir}
    if not empty_dirs:
        return empty_dirs
    names = {pod.metadata.labels.get(key) for key in _APP_LABELS}
    for container in (*pod.spec.containers, *pod.spec.init_containers):
        names |= {container.name, re.split("[:@]", container.image.rpartition("/")[2])[0]}
    known = (volume for add_on, volumes in _BY_ADD_ON.items() if names.intersection(add_on) for volume in volumes)
    return empty_dirs & {*_ALWAYS, *known}
