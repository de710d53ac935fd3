"""The failures that users are meant to see."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from typing import Any

# What libraries quote in their errors: the credentials in a URL, and a header that cannot be sent.
_SECRETS = re.compile(r"(?<=://)(?:[^\s/:]*:\S*|[^\s/]*)(?=@)|(?<=Invalid header value )b(['\"]).*\1")


class NodefitError(Exception):
    """Its message names the cause and the remedy; `result` is what a failed task still returns."""

    def __init__(self, message: str, **result: Any) -> None:
        super().__init__(_SECRETS.sub("***", message))
        self.result = result

    def as_result(self) -> dict[str, Any]:
        return {"changed": False, **self.result, "failed": True, "msg": str(self)}


class ApiError(NodefitError):
    """A call to the cluster or to the cloud failed."""

    # False if no answer came. The call may then have been carried out.
    is_answered = False
    # True if the answer shows that the call was not carried out. A server's own failure does not show that.
    is_refusal = False
    # True if the same call would fail again, as when a right is missing.
    is_final = False


class NotSent(ApiError):
    """A write was held back at the last moment."""

    is_answered = is_refusal = True


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing if no known word is close."""
    nearest = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""
