"""A short fingerprint of some data, by which a later run can tell that it has changed."""

from __future__ import annotations

import hashlib
from typing import Any

from ._libraries import msgspec


def digest(*parts: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:16]
