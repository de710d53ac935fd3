"""Names that go into tags and policies, checked before they get there."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from .._errors import NodefitError
from .spec import Parsed

AUDIENCE = "sts.amazonaws.com"
TAG_PREFIX = "k8s.io/cluster-autoscaler/"
HOST, PORT = r"([\w.-]+|\[[\da-fA-F:]+\])", r"([1-5]?\d{1,4}|6[0-4]\d{3}|65[0-4]\d\d)"
# How a pod gets its AWS credentials.
Identity = Literal["auto", "irsa", "pod_identity", "node_role", "secret"]


def matching(pattern: str, what: str) -> Parsed:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text.strip(), re.ASCII):
            raise NodefitError(f"{text!r} is not {what}.")
        return text.strip()

    return Parsed(parse)


ClusterName = Annotated[
    str,
    matching(r"[^\W_][\w.-]{0,99}", "a cluster's name. Use up to 100 letters, digits, dots, dashes and underscores"),
]
