"""Unpacks user data, and hands each part to the parser of its format."""

from __future__ import annotations

import base64
import email
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress

from ..model.kubelet import KubeletSettings, least_of
from .documents import bottlerocket_flags, cloud_config_script, node_config_flags
from .flags import parse_flags
from .scripts import bootstrap_calls

# EC2 takes 16 KiB of user data, and text seldom shrinks to less than an eighth.
_MOST_BYTES = 128 * 1024
_GZIP = b"\x1f\x8b"
# As in the kubelet's key=value:NoSchedule, and Bottlerocket's "key" = ["value:NoSchedule"].
_TAINT = re.compile(
    r"""(?<![\w./-])([\w./-]+)["']? ?(?:= ?\[?["']?([\w./-]*))?:(?:NoSchedule|NoExecute|PreferNoSchedule)"""
)


def read_user_data(encoded: str) -> tuple[KubeletSettings, tuple[str, ...]]:
    """The kubelet's settings, and the words of anything that looks like a taint, even in an unknown format."""
    parts: list[str] = []
    with suppress(ValueError, zlib.error, RecursionError):
        parts += _parts(base64.b64decode(encoded))
    words = {word for part in parts for pair in _TAINT.findall(part) for word in pair if word}
    return _settings(parts), tuple(sorted(words))


def _parts(data: bytes) -> Iterator[str]:
    """The texts in a MIME multipart document, or else the one text."""
    data, room = _unzipped(data, _MOST_BYTES), _MOST_BYTES
    message = email.message_from_bytes(data.lstrip())
    bodies = [part.get_payload(decode=True) for part in message.walk()] if "Content-Type" in message else [data]
    for body in bodies:
        if isinstance(body, bytes):
            text = _unzipped(body, room)
            room -= len(text)
            yield text.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _unzipped(data: bytes, limit: int) -> bytes:
    if data.startswith(_GZIP):
        data = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16).decompress(data, limit + 1)
    if len(data) > limit:
        raise ValueError("too long")
    return data


def _settings(parts: list[str]) -> KubeletSettings:
    if flags := node_config_flags(parts):
        return parse_flags("amazon-linux", flags)
    if len(parts) == 1 and (flags := bottlerocket_flags(parts[0])):
        return parse_flags("bottlerocket", flags)
    script = "\n".join(cloud_config_script(part) if part.startswith("#cloud-config") else part for part in parts)
    is_windows = "start-eksbootstrap" in script.lower() or "<powershell>" in script
    # A script may call the bootstrap script in several branches, and any of them may be taken.
    calls = bootstrap_calls(script, is_powershell=is_windows)
    return least_of([parse_flags("windows" if is_windows else "amazon-linux", flags) for flags in calls])
