"""What an EKS image makes of its user data. It shares no code with the product, and runs nothing."""

import base64
import email
import gzip
import re
from dataclasses import dataclass, field

import msgspec
import yaml


@dataclass
class Boot:
    os: str = "linux"
    cluster: str = ""
    labels: dict = field(default_factory=dict)
    taints: list = field(default_factory=list)  # each like key=value:Effect
    max_pods: int = 0
    reserves_by_max_pods: bool = False
    raid0: bool = False
    max_pods_expression: str = ""
    eviction: dict = field(default_factory=lambda: {"memory.available": "100Mi", "nodefs.available": "10%"})


def boot(template):
    data = base64.b64decode(template.get("UserData", ""))
    text = (gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data).decode(errors="replace")
    if "[settings." in text:
        return _bottlerocket(msgspec.toml.decode(text)["settings"])
    if "kind: NodeConfig" in text:
        return _nodeadm(text)
    named = re.search(r"(?:bootstrap\.sh|-EKSClusterName) ['\"]?([\w-]+)", text)
    found = Boot("windows" if "<powershell>" in text else "linux", named[1] if named else "")
    found.max_pods = 110 if found.os == "windows" or "--use-max-pods false" in text else 0
    found.raid0 = "--local-disks raid0" in text
    return _with_flags(found, text)


def _with_flags(found, text):
    if lists := re.findall(r"--eviction-hard[= ]([^\s'\"]+)", text):
        found.eviction = dict(each.split("<") for each in ",".join(lists).split(","))
    for name, value in re.findall(r"--(node-labels|register-with-taints|max-pods)[= ]([^\s'\"]+)", text):
        if name == "node-labels":
            found.labels |= dict(label.split("=", 1) for label in value.split(","))
        elif name == "max-pods":
            found.max_pods = int(value)
        else:
            found.taints = value.split(",")
    return found


def _nodeadm(text):
    parts = [text]
    if text.startswith(("MIME-Version", "Content-Type")):
        message = email.message_from_string(text)
        parts = [part.get_payload() for part in message.walk() if part.get_content_type() == "application/node.eks.aws"]
    found, flags = Boot(), []
    for spec in (yaml.safe_load(part)["spec"] for part in parts):
        kubelet = spec.get("kubelet", {})
        config = kubelet.get("config", {})
        found.cluster = spec.get("cluster", {}).get("name", found.cluster)
        found.max_pods = config.get("maxPods", found.max_pods)
        found.max_pods_expression = kubelet.get("maxPodsExpression", found.max_pods_expression)
        found.eviction |= config.get("evictionHard", {})
        found.taints = config.get("registerWithTaints", found.taints)
        found.raid0 |= spec.get("instance", {}).get("localStorage", {}).get("strategy") == "RAID0"
        flags += kubelet.get("flags", [])
    return _with_flags(found, " ".join(flags))


def _bottlerocket(settings):
    kubernetes = settings.get("kubernetes", {})
    taints = kubernetes.get("node-taints", {}).items()
    return Boot(
        cluster=kubernetes.get("cluster-name", ""),
        labels=kubernetes.get("node-labels", {}),
        taints=[
            f"{key}={each}" for key, values in taints for each in ([values] if isinstance(values, str) else values)
        ],
        max_pods=kubernetes.get("max-pods", 0),
        reserves_by_max_pods=True,
        eviction=kubernetes.get("eviction-hard") or Boot().eviction,
        raid0="/var/lib/kubelet" in str(settings.get("bootstrap-commands")),
    )
