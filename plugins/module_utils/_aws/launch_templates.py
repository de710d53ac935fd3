"""Reads launch templates and launch configurations, which say the same things in different words."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from .._libraries import Struct, msgspec
from .batches import batches, each_answer
from .client import Aws, AwsError
from .model.groups import Ec2InstanceType, LaunchOverride
from .model.kubelet import KubeletSettings
from .user_data.user_data import read_user_data

_VERSIONS = "ec2:DescribeLaunchTemplateVersions", "LaunchTemplateVersions"
_ALIASES = ("$Latest", "$Default")
# Up to this many templates take one round of concurrent calls, which beats listing a large account's.
_FEW = 10


class LaunchTemplateData(Struct, frozen=True):
    origin: str
    type: str
    image: str
    # GiB by device name.
    disks: dict[str, int]
    spot: bool
    requirements: dict[str, Any] | None
    kubelet: KubeletSettings
    user_data_taints: tuple[str, ...]
    # 0 leaves each to the instance type.
    cores: int
    threads_per_core: int

    def launching(self, kind: Ec2InstanceType) -> Ec2InstanceType:
        """The instance type with these CPU options."""
        if not (self.cores or self.threads_per_core):
            return kind
        vcpus = (self.cores or kind.vcpus // kind.threads_per_core) * (self.threads_per_core or kind.threads_per_core)
        return msgspec.structs.replace(kind, active_vcpus=min(vcpus, kind.vcpus))


class LaunchTemplates:
    """The launch templates and launch configurations that some overrides name."""

    def __init__(self, aws: Aws, overrides: Iterable[LaunchOverride]) -> None:
        self._aws = aws
        self._found: dict[tuple[str, str], LaunchTemplateData | AwsError] = {}
        keys = sorted({_key(override) for override in overrides})
        self._read_configurations([name for name, version in keys if not version])
        self._read_templates([(name, version) for name, version in keys if version])

    def of(self, override: LaunchOverride) -> LaunchTemplateData | AwsError:
        name, version = _key(override)
        what = f"version {version} of the launch template {name}" if version else f"the launch configuration {name}"
        return self._found.get((name, version)) or AwsError(f"AWS does not have {what}.", "NotFound")

    def _read_configurations(self, names: list[str]) -> None:
        def read(batch: tuple[str, ...]) -> list[Any]:
            action = "autoscaling:DescribeLaunchConfigurations"
            return self._aws.items(action, "LaunchConfigurations", LaunchConfigurationNames=batch)

        for batch, found in each_answer(read, batches(names, 50)).items():
            if isinstance(found, AwsError):
                self._found.update({(name, ""): found for name in batch})
                continue
            for wire in found:
                name = wire["LaunchConfigurationName"]
                self._found[name, ""] = _template_data(name, wire, spot=bool(wire.get("SpotPrice")))

    def _read_templates(self, keys: list[tuple[str, str]]) -> None:
        if len(keys) > _FEW:
            # With no template named, AWS lists that version of every template. A pinned one is mostly among them.
            for alias in _ALIASES:
                if any(key not in self._found and (key[1] == alias or key[1].isdigit()) for key in keys):
                    self._list_versions(alias, {name for name, __ in keys})
        missing = [key for key in keys if key not in self._found]
        for key, found in each_answer(self._read_version, missing).items():
            if found:
                self._found[key] = found

    def _list_versions(self, alias: str, wanted: set[str]) -> None:
        with suppress(AwsError):
            for wire in self._aws.items(*_VERSIONS, Versions=[alias], MaxResults=200):
                for name in wanted & {wire["LaunchTemplateId"], wire["LaunchTemplateName"]}:
                    self._found[name, alias] = self._found[name, str(wire["VersionNumber"])] = _template(wire)

    def _read_version(self, key: tuple[str, str]) -> LaunchTemplateData | None:
        name, version = key
        which: dict[str, Any] = {"LaunchTemplateId" if name.startswith("lt-") else "LaunchTemplateName": name}
        return next(map(_template, self._aws.items(*_VERSIONS, Versions=[version], **which)), None)


def _key(override: LaunchOverride) -> tuple[str, str]:
    return override.template or override.configuration, override.version


def _template(wire: dict[str, Any]) -> LaunchTemplateData:
    data = wire.get("LaunchTemplateData", {})
    spot = data.get("InstanceMarketOptions", {}).get("MarketType") == "spot"
    return _template_data(f"{wire['LaunchTemplateId']}:{wire['VersionNumber']}", data, spot)


def _template_data(origin: str, data: dict[str, Any], spot: bool) -> LaunchTemplateData:
    return LaunchTemplateData(
        origin,
        data.get("InstanceType", ""),
        data.get("ImageId", ""),
        disks(data),
        spot,
        data.get("InstanceRequirements"),
        *read_user_data(data.get("UserData", "")),
        data.get("CpuOptions", {}).get("CoreCount", 0),
        data.get("CpuOptions", {}).get("ThreadsPerCore", 0),
    )


def disks(wire: dict[str, Any]) -> dict[str, int]:
    """The GiB of each EBS volume of a template or an image, by device name."""
    sizes = {
        each.get("DeviceName"): each.get("Ebs", {}).get("VolumeSize") for each in wire.get("BlockDeviceMappings", ())
    }
    return {device: size for device, size in sizes.items() if size}
