"""Records, in one more tag, which of a group's tags are ours."""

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
    """Our tags, by where their values came from."""

    # Four characters that change with the instance types and the disk, and so outdate learnt resources.
    hardware: str = ""
    derived: dict[str, str] = field(default_factory=dict)
    learnt: dict[str, str] = field(default_factory=dict)
    given: dict[str, str] = field(default_factory=dict)

    @property
    def owned(self) -> dict[str, str]:
        return self.derived | self.learnt | self.given

    def as_tags(self) -> dict[str, str]:
        """The ledger comes first, so that a write cut short leaves no tag of ours unrecorded."""
        given = set(self.given)
        sections = (set(self.derived) - set(self.learnt) - given, set(self.learnt) - given, given)
        record = ":".join((_FORMAT, self.hardware, *map(_fingerprints, sections)))
        return {LEDGER: record, **self.owned} if self.owned else {}


class TagChange(Struct, frozen=True):
    """A change to a group's tags. `before` and `after` hold only ours."""

    group: AutoScalingGroup
    before: dict[str, str]
    after: dict[str, str]
    warnings: tuple[str, ...] = ()

    @property
    def written(self) -> dict[str, str]:
        """The discovery tags go with the ledger, or a write cut short would look as if the owner had removed them."""
        changed = (key for key in self.after if self.before.get(key) != self.after[key])
        return {key: self.after[key] for key in sorted(changed, key=lambda key: key.startswith(TEMPLATE_PREFIX))}

    @property
    def removed(self) -> list[str]:
        """The ledger goes last, so that a removal cut short can be resumed."""
        return sorted(self.before.keys() - self.after.keys(), key=lambda key: (key == LEDGER, key))


def read_ledger(group: AutoScalingGroup) -> Ledger:
    if LEDGER not in group.tags:
        return Ledger()
    version, *fields = group.tags[LEDGER].split(":")
    if version != _FORMAT or len(fields) != 4:
        raise NodefitError(
            f"The tag {LEDGER} of the group {group.name} was edited, or written by a newer nodefit. "
            "Upgrade nodefit, or delete that tag to disown the group's tags."
        )
    hardware, *sections = fields
    listed = [{text[at : at + _WIDTH] for at in range(0, len(text), _WIDTH)} for text in sections]
    prints = {key: _fingerprints([key]) for key in group.tags}
    return Ledger(hardware, *({key: group.tags[key] for key in prints if prints[key] in each} for each in listed))


def hardware_key(launch: LaunchSpec) -> str:
    return digest(sorted(each.type for each in launch.instance_types), launch.disk)[:4]


def current_tags(group: AutoScalingGroup) -> dict[str, str]:
    """The group's tags, less the resources that we found out for hardware that it no longer launches."""
    stale: set[str] = set()
    with suppress(NodefitError):
        ledger = read_ledger(group)
        if group.launch and ledger.hardware != hardware_key(group.launch):
            stale = {key for key in ledger.derived | ledger.learnt if key.startswith(RESOURCE_PREFIX)}
    return {key: value for key, value in group.tags.items() if key not in stale}


def _fingerprints(keys: Iterable[str]) -> str:
    hashes = (base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest()) for key in sorted(keys))
    return "".join(each[:_WIDTH].decode() for each in hashes)
