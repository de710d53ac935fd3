"""The checks that need only an install's manifest, which a cluster and a file of manifests share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from ..._cluster_autoscaler.command_line import value_of
from ..._cluster_autoscaler.install import Install
from ..._cluster_autoscaler.marks import is_secret
from ..._cluster_autoscaler.releases import NEWEST, OLDEST, is_supported
from ..._cluster_autoscaler.versions import Version
from ..._diagnosis import discovery, flags, image, pod_spec, settings
from ..._diagnosis.findings import Finding
from ..._errors import NodefitError
from .report import Report


def check_manifest(report: Report, install: Install, kubernetes: Callable[[], Version]) -> None:
    def of_image() -> Iterator[Finding]:
        yield from image.release_faults(install, version_of(install))
        yield from image.entry_point(install, version_of(install))
        yield from image.version_match(install, version_of(install), kubernetes())

    report.secrets.update(value for name, value in install.env.items() if is_secret(name, value))
    report.check("image", of_image)
    report.check("flags", lambda: flags.in_any_release(install))
    report.check("flags", lambda: flags.in_release(install, supported_version(install)))
    report.check("host certificates", lambda: pod_spec.host_certificates(install))
    report.check("leader election", lambda: pod_spec.election(install))
    if provider_of(install) in ("aws", "azure", "gce"):
        report.check("flags", lambda: discovery.any_group(install))
    if provider_of(install) == "azure":
        report.check("Azure settings", lambda: settings.azure(install))


def provider_of(install: Install) -> str:
    return value_of(install.flags, "cloud-provider")


def version_of(install: Install) -> Version:
    if install.version is None:
        raise NodefitError(f"The image {install.image} does not tell its version.")
    return install.version


def supported_version(install: Install) -> Version:
    version = version_of(install)
    if not is_supported(version):
        raise NodefitError(f"nodefit knows what {OLDEST.series} to {NEWEST.series} need, but not {version}.")
    return version


def described(install: Install) -> dict[str, Any]:
    return {
        "name": str(install),
        "installer": install.installer,
        "image": install.image,
        "version": str(install.version or ""),
        "replicas": install.replicas,
    }
