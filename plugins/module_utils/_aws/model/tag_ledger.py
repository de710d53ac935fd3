"""The ledger: one extra tag on a group that records which of its tags nodefit wrote."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable
from contextlib import suppress

from ..._digest import digest
from ..._errors import NodefitError
from ..._libraries import Struct, field
from .groups import AutoScalingGroup, LaunchSpec
from .tags import RESOURCE_PREFIX, TEMPLATE_PREFIX

LEDGER = "nodefit.io/owned-tags"

_FORMAT = "1"
# Keys are too long to list in a value of 256 characters, but 49 fingerprints of this length fit.
_WIDTH = 5


class Ledger(Struct, frozen=True):
    """The tags that nodefit owns: `derived` from AWS, `learnt` from live nodes, or `given` in the options."""

    # A hash of the instance types and the disk. When it changes, the resource tags are out of date.
    hardware: str = ""
    derived: dict[str, str] = field(default_factory=dict)
    learnt: dict[str, str] = field(default_factory=dict)
    given: dict[str, str] = field(default_factory=dict)

    @property
    def owned(self) -> dict[str, str]:
        return self.derived | self.learnt | self.given

    def as_tags(self) -> dict[str, str]:
        """The tags to write. The ledger is first, so that an interrupted write leaves no tag unrecorded."""
        given = set(self.given)
        sections = (set(self.derived) - set(self.learnt) - given, set(self.learnt) - given, given)
        record = ":".join((_FORMAT, self.hardware, *map(_fingerprints, sections)))
        return {LEDGER: record, **self.owned} if self.owned else {}


class TagChange(Struct, frozen=True):
    """A change to a group's tags. `before` and `after` hold only those that nodefit owns."""

    group: AutoScalingGroup
    before: dict[str, str]
    after: dict[str, str]
    warnings: tuple[str, ...] = ()

    @property
    def written(self) -> dict[str, str]:
        """The tags to create or update, in order.

        The discovery tags share a call with the ledger. Otherwise an interrupted write would look like an opt-out.
        """
        changed = (key for key in self.after if self.before.get(key) != self.after[key])
        return {key: self.after[key] for key in sorted(changed, key=lambda key: key.startswith(TEMPLATE_PREFIX))}

    @property
    def removed(self) -> list[str]:
        """The keys to delete. The ledger is last, so that an interrupted removal can be resumed."""
        return sorted(self.before.keys() - self.after.keys(), key=lambda key: (key == LEDGER, key))


def read_ledger(group: AutoScalingGroup) -> Ledger:
    if LEDGER not in group.tags:
        return Ledger()
    version, *fields = group.tags[LEDGER].split(":")
    if version != _FORMAT or len(fields) != 4:
        raise NodefitError(
            f"The tag {LEDGER} of the group {group.name} was edited, or written by a newer nodefit. "
            "Upgrade nodefit, or delete that tag. Without it, nodefit leaves the existing tags alone."
        )
    hardware, *sections = fields
    listed = [{text[at : at + _WIDTH] for at in range(0, len(text), _WIDTH)} for text in sections]
    prints = {key: _fingerprints([key]) for key in group.tags}
    return Ledger(hardware, *({key: group.tags[key] for key in prints if prints[key] in each} for each in listed))


def hardware_key(launch: LaunchSpec) -> str:
    return digest(sorted(each.type for each in launch.instance_types), launch.disk)[:4]


def current_tags(group: AutoScalingGroup) -> dict[str, str]:
    """The group's tags, without the resource tags that nodefit wrote for earlier instance types or disks."""
    stale: set[str] = set()
    with suppress(NodefitError):
        ledger = read_ledger(group)
        if group.launch and ledger.hardware != hardware_key(group.launch):
            stale = {key for key in ledger.derived | ledger.learnt if key.startswith(RESOURCE_PREFIX)}
    return {key: value for key, value in group.tags.items() if key not in stale}


def _fingerprints(keys: Iterable[str]) -> str:
    hashes = (base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest()) for key in sorted(keys))
    return "".join(each[:_WIDTH].decode() for each in hashes)
