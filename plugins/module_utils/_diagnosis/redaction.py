"""Keeps secrets and terminal escapes out of findings."""

from __future__ import annotations

import re
from collections.abc import Collection

_SECRET_NAME = (
    r"(?:secret|passw(?:or)?d|token|signature|credential|assertion|(?:api|access|private|account)[_-]?key)"
    r"(?:[_-]?(?:id|key))?"
)
# What stays is in the group, and the rest of a match goes.
_SECRETS = re.compile(
    "|".join(
        (
            r"(\b(?i:bearer|basic) +)[\w.~+/=-]{16,}",
            r"(://)[^\s/@]{1,200}(?=@)",
            r"(Encoded authorization failure message: )\S+",
            rf"((?i:{_SECRET_NAME}|\bsig)(?:[\"']?=|[\"']: ?))(?:\"[^\"]*\"|'[^']*'|[^\s&\"']+)",
            rf"([_-](?i:{_SECRET_NAME}): *)\S+",
            # After a name like InvalidIdentityToken, or a bare word, prose is more likely than a value.
            rf"([a-zA-Z](?i:{_SECRET_NAME}): *)(?![A-Za-z][a-z]* [A-Za-z]|true|false)\S+",
            rf"((?<![/\w])(?i:{_SECRET_NAME}):? +)(?=[^\s\"]*[\d!@#$%^&*])[^\s/\"']\S{{6,}}",
            r"\b(?:AKIA|ASIA)[A-Z0-9]{12,}",
            r"\beyJ[\w-]{8,}(?:\.[\w-]*){0,2}",
            r"\b(?:ya29|k8s-aws-v1)\.[\w.-]+",
            r"[\w.~-]{3}\dQ~[\w.~-]{20,}",
            r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*",
            # An AWS secret key or session token: long, unbroken base64 of mixed case.
            r"(?<![\w/+.-])(?=[a-zA-Z/+]*\d)(?=[a-z\d/+]*[A-Z])(?=[A-Z\d/+]*[a-z])[a-zA-Z\d+][a-zA-Z\d/+]{39,}=*",
        )
    )
)
_ESCAPES = re.compile(r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]")


def redact(text: str) -> str:
    return _SECRETS.sub(lambda match: "".join(filter(None, match.groups())) + "[hidden]", _ESCAPES.sub("", text))


def conceal(text: str, secrets: Collection[str]) -> str:
    """Hides known secret values. One as short as `false` is a switch, and is left as it is."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[hidden]") if len(secret) > len("false") else text
    return text
