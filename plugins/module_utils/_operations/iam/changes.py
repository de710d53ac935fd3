"""Collects the writes to IAM and EKS, so that they can be shown, applied and undone."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass, field
from typing import Any

from ..._aws.client import Aws, AwsError
from ..._aws.iam import find_inline_policy
from ..._cluster_autoscaler.iam import Document, normalised
from .calls import Call, inverse

# IAM is eventually consistent, so calls that follow a change may fail with these codes.
_NOT_PROPAGATED = ("NoSuchEntity", "InvalidParameterException", "ConcurrentModification")
_RETRY_DELAYS = (1, 2, 4, 8)  # seconds, by judgement: AWS promises no time


@dataclass
class IamChanges:
    aws: Aws
    calls: list[Call] = field(default_factory=list)
    descriptions: list[str] = field(default_factory=list)
    before: dict[str, Any] = field(default_factory=dict)
    after: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    made: list[Call] = field(default_factory=list)

    def add(self, what: str, before: Any, after: Any, action: str, **parameters: Any) -> None:
        """Plans one call. `before` is empty for a creation, and `after` for a deletion."""
        self.calls.append(Call(action, parameters, before))
        self.descriptions.append(f"{'Update' if before and after else 'Create' if after else 'Delete'} the {what}")
        for side, value in ((self.before, before), (self.after, after)):
            if value:
                side[what] = value

    def inline_policy(self, role_name: str, name: str, wanted: Document) -> None:
        """Plans to make a role's inline policy equal to `wanted`. An empty document deletes the policy."""
        present = find_inline_policy(self.aws, role_name, name)
        what, which = f"policy {name} of the role {role_name}", {"RoleName": role_name, "PolicyName": name}
        if present and not wanted:
            self.add(what, present, None, "iam:DeleteRolePolicy", **which)
        elif normalised(present) != normalised(wanted):
            self.add(what, present, wanted, "iam:PutRolePolicy", PolicyDocument=json.dumps(wanted), **which)

    def apply(self) -> None:
        for done, call in enumerate(self.calls):
            self.made.append(call)  # first, since a call whose reply is lost may have been carried out
            try:
                self._send(call, _RETRY_DELAYS if done else ())
            except AwsError as error:
                if error.is_final:
                    self.made.pop()
                error.result.update(changed=done > 0, changes=self.descriptions[:done])
                raise

    def undo(self) -> None:
        """Undoes the calls that set up an identity. A removal cannot be undone."""
        while self.made:
            for call in inverse(self.aws, self.made.pop()):
                self._send(call, _RETRY_DELAYS)

    def _send(self, call: Call, delays: tuple[int, ...]) -> None:
        send = self.aws.find if ":Delete" in call.action else self.aws.call
        try:
            send(call.action, **call.parameters)
        except AwsError as error:
            if not delays or error.code not in _NOT_PROPAGATED or call.action.startswith("iam:Create"):
                raise
            time.sleep(delays[0])
            self._send(call, delays[1:])
