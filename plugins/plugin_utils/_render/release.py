"""Chooses the release of Cluster Autoscaler, and with it the image."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...module_utils._cluster_autoscaler import releases
from ...module_utils._cluster_autoscaler.releases import NEWEST, OLDEST
from ...module_utils._cluster_autoscaler.versions import Version, image_version, parse_kubernetes_version, split_image
from ...module_utils._errors import NodefitError
from ...module_utils._options.render import Rendering


@dataclass(frozen=True)
class Release:
    kubernetes: Version
    version: Version
    image: str
    warnings: tuple[str, ...]


def choose_release(options: Rendering, server: Version | None = None) -> Release:
    """Chooses the release and image for the options. `server` is the cluster's version, if there is a cluster."""
    wanted = parse_kubernetes_version(options.kubernetes_version) if options.kubernetes_version else server
    if wanted is None:
        raise NodefitError('The option kubernetes_version is required. Write it in quotes, like "1.31".')
    more = releases.parse_releases(options.releases)
    version = _named_version(options, more) or more.get(wanted.series) or _matching_version(wanted, options.image)
    kubernetes = server or wanted
    if releases.kubernetes_for(version) > kubernetes.base and not options.allow_version_skew:
        raise NodefitError(
            f"Cluster Autoscaler {version} is newer than Kubernetes {kubernetes.series}. It can stall on APIs that "
            "the cluster does not serve. Leave the version to nodefit, or set allow_version_skew."
        )
    return Release(kubernetes, version, _image(options.image, version), tuple(_warnings(version, kubernetes, more)))


def _named_version(options: Rendering, more: dict[str, Version]) -> Version | None:
    tagged = image_version(options.image or "")
    if not options.autoscaler_version:
        return tagged
    named = parse_kubernetes_version(options.autoscaler_version)
    if options.autoscaler_version.count(".") == 1:
        return releases.release_for(named, more) or named
    return named


def _matching_version(kubernetes: Version, image: str | None) -> Version:
    release = releases.release_for(kubernetes)
    if release and releases.is_supported(kubernetes):
        return release
    if image and _is_pinned(image):
        return kubernetes.base
    example = release or kubernetes.base
    raise NodefitError(
        f"Kubernetes {kubernetes.series} is outside the versions that nodefit knows, {OLDEST.series} to "
        f'{NEWEST.series}. Name a release with the option releases, like {{"{kubernetes.series}": {example}}}, '
        f"or with the option image, like {releases.image_of(example)}."
    )


def _image(given: str | None, version: Version) -> str:
    if not given:
        return releases.image_of(version)
    if len(given.split()) != 1 or given != given.strip() or "://" in given:
        raise NodefitError(f"{given!r} is not an image. Write it like {releases.image_of(version)}.")
    repository, tag = split_image(given)
    lacks_its_v = repository == releases.REPOSITORY and tag == str(version) and "@" not in given
    return given if _is_pinned(given) and not lacks_its_v else f"{repository}:v{version}"


def _is_pinned(image: str) -> bool:
    return "@" in image or bool(split_image(image)[1])


def _warnings(version: Version, kubernetes: Version, more: dict[str, Version]) -> Iterator[str]:
    newest = releases.release_for(version)
    if not releases.is_supported(version):
        nearest = NEWEST if version > NEWEST else OLDEST
        yield f"Cluster Autoscaler {version} is not known to nodefit, so it gets the rules of {nearest.series}."
    elif fault := releases.known_fault(version):
        yield f"Avoid Cluster Autoscaler {version}: {fault}. Use {newest}."
    elif newest and version > newest and version not in more.values():
        yield f"Cluster Autoscaler {version} may not exist: the newest known patch is {newest}."
    if releases.kubernetes_for(version) != kubernetes.base:
        yield f"Cluster Autoscaler {version} was not built for Kubernetes {kubernetes.series}."
