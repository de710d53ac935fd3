"""Versions of Kubernetes and of Cluster Autoscaler, and the spans of them that the tables use."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._errors import NodefitError

_VERSION = re.compile(r"v?(\d{1,3})\.(\d{1,3})(?:\.(\d{1,4}))?(?:[-+_][\w.+-]*)?", re.IGNORECASE | re.ASCII)


class Version(NamedTuple):
    major: int
    minor: int
    patch: int = 0

    def __str__(self) -> str:
        return f"{self.series}.{self.patch}"

    @property
    def series(self) -> str:
        """The major and minor as text, such as 1.31."""
        return f"{self.major}.{self.minor}"

    @property
    def base(self) -> Version:
        """This version with patch 0, for comparing minors."""
        return Version(self.major, self.minor)

    def within(self, span: str) -> bool:
        """Whether this version is in a span: `FIRST..LAST`, inclusive, where either end may be left out.

        LAST is a minor. FIRST is a minor, or lists the patches of a backport: `1.26.7,1.27.6` excludes 1.27.5 and
        includes all of 1.28.
        """
        first, _dots, last = span.partition("..")
        if last and self.base > parse_version(last):
            return False
        starts = [start for start in map(parse_version, (first or "0.0").split(",")) if start.base <= self.base]
        return bool(starts) and self >= max(starts)


def parse_version(text: str) -> Version:
    """Parses a version as clusters print it, such as v1.17.17-eks-c5067d, 1.31+ or v1.30.3+k3s1."""
    version = _read(text)
    if version is None:
        raise NodefitError(f'{text!r} is not a version. Write it like "1.31" or v1.31.5.')
    return version


def parse_kubernetes_version(text: str) -> Version:
    """Parses a version that a user wrote. It refuses 1.3, which is how YAML reads an unquoted 1.30."""
    if re.fullmatch(r"1\.[1-9]", text.strip()):
        raise NodefitError(f'YAML reads an unquoted {text}0 as the number {text}. Quote it: "{text}0".')
    return parse_version(text)


def split_image(image: str) -> tuple[str, str]:
    """Splits an image into its repository and its tag, which may be empty. A digest is dropped."""
    name = image.partition("@")[0]
    repository, colon, tag = name.rpartition(":")
    return (repository, tag) if colon and "/" not in tag else (name, "")


def image_version(image: str) -> Version | None:
    """The version in an image's tag. None for `latest`, a bare digest and the like."""
    return _read(split_image(image)[1])


def _read(text: str) -> Version | None:
    match = _VERSION.fullmatch(text.strip())
    return Version(int(match[1]), int(match[2]), int(match[3] or 0)) if match else None
