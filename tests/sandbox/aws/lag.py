"""Eventual consistency: reads of groups and instances show each group as it was a while ago."""

import copy
from dataclasses import dataclass, replace

from ..delays import remaining
from .region import Group


def lags(call_name):
    return call_name.startswith("autoscaling:Describe") or call_name == "ec2:DescribeInstances"


@dataclass
class Version:
    since: float | None
    group: Group  # a copy
    exists: bool


class History:
    """For each group of a region, the version that reads show and all later ones."""

    def __init__(self, region):
        self._region, self._versions = region, {}

    def record(self):
        region = self._region
        if not region.delays.read_lag:
            self._versions.clear()
            return
        for group in dict.fromkeys([*self._versions, *region.groups.values()]):
            versions, exists = self._versions.setdefault(group, []), region.groups.get(group.name) is group
            if not versions or (versions[-1].exists, _facts(versions[-1].group)) != (exists, _facts(group)):
                versions.append(Version(region.stamp(), _copy(group), exists))
            while len(versions) > 1 and any(not self._left(later) for later in versions[1:]):
                del versions[0]

    def waits(self):
        return [self._left(versions[-1]) for versions in self._versions.values()]

    def shown(self):
        """The region as reads see it."""
        if not self._region.delays.read_lag:
            return self._region
        due = ([each for each in versions if not self._left(each)] for versions in self._versions.values())
        latest = [versions[-1] for versions in due if versions]
        region = copy.copy(self._region)
        region.groups = {each.group.name: each.group for each in latest if each.exists}
        region.instances = {instance.id: instance for each in latest for instance in each.group.launched}
        return region

    def _left(self, version):
        return remaining(version.since, self._region.delays.read_lag)


def _facts(group):
    instances = [(each.id, each.state, each.protected, each.launched, each.template) for each in group.instances]
    return group.settings, group.tags, group.suspended, group.refreshes, len(group.activities), instances


def _copy(group):
    result = replace(
        group,
        settings=dict(group.settings),
        tags=dict(group.tags),
        suspended=set(group.suspended),
        activities=list(group.activities),
        refreshes=[dict(refresh) for refresh in group.refreshes],
    )
    copies = {instance: replace(instance, group=result) for instance in group.launched}
    result.launched, result.instances = list(copies.values()), [copies[instance] for instance in group.instances]
    return result
