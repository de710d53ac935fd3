"""Lets an editable install be found by Ansible, which wants an ansible_collections/NAMESPACE/NAME folder."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LinkCollection(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            return
        collection = Path(self.root, ".dev/ansible_collections/nodefit/autoscaler")
        collection.mkdir(parents=True, exist_ok=True)
        for entry in self.build_config.target_config["only-include"]:
            (collection / entry).unlink(missing_ok=True)
            (collection / entry).symlink_to(Path("../../../..", entry))
