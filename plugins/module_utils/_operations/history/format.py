"""The history as it is stored. Every release must open this format, which docs/history.md describes."""

from __future__ import annotations

from typing import Any

from ..._libraries import Raw, Struct, field

FORMAT = 1


class Version(Struct):
    nodefit_history: int


class Header(Version):
    """The first line of a file."""

    cluster_name: str
    cluster_uid: str
    # A digest of the options and the groups' settings. When it changes, a new file begins.
    settings: str
    # As a user would write them.
    options: dict[str, Any]
    # In the format of `nodefit snapshot`, from the file's first pass.
    snapshot: Raw
    # Whether the passes led pods to new nodes.
    steers: bool = False


class NodeRecord(Struct, omit_defaults=True):
    """What a pass decided about a node. The fields are as in its result."""

    code: str
    reason: str
    remedy: str = ""
    action: str = "keep"
    # Empty if it is in no managed group.
    group: str = ""
    evicted: list[str] = field(default_factory=list)


class GroupRecord(Struct, omit_defaults=True):
    # The desired capacity before the pass, and after it.
    before: int
    after: int


class Waiting(Struct):
    """A workload's pods that have no node."""

    pods: list[str]
    reasons: list[str]


class Record(Struct, omit_defaults=True):
    """One pass. It is stored as a patch to the record before it."""

    at: float
    # Dollars an hour, before the pass.
    cost: float
    shadow: bool = False
    error: str = ""
    nodes: dict[str, NodeRecord] = field(default_factory=dict)
    groups: dict[str, GroupRecord] = field(default_factory=dict)
    # By workload.
    waiting: dict[str, Waiting] = field(default_factory=dict)
    # The number of pods in each class, by a digest of the class.
    load: dict[str, int] = field(default_factory=dict)
    # Spelt as in a snapshot, and decoded only by a replay. Classes and budgets are by digest, and volumes by claim.
    classes: dict[str, Any] = field(default_factory=dict)
    volumes: dict[str, Any] = field(default_factory=dict)
    budgets: dict[str, Any] = field(default_factory=dict)


def difference(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """The patch that turns one into the other. As in a JSON merge patch, null removes a key."""
    patch = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        if value != (earlier := old.get(key)):
            patch[key] = difference(earlier, value) if isinstance(earlier, dict) and isinstance(value, dict) else value
    return patch


def patched(old: dict[str, Any], patch: dict[str, Any]) -> dict[str, Any]:
    """Applies a patch from `difference`. What does not change is shared with `old`."""
    new = dict(old)
    for key, value in patch.items():
        if value is None:
            new.pop(key, None)
        else:
            earlier = old.get(key)
            new[key] = patched(earlier, value) if isinstance(earlier, dict) and isinstance(value, dict) else value
    return new
