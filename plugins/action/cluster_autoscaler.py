# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any

from ..module_utils._documents import plain
from ..plugin_utils._action import Action
from ..plugin_utils._deploy.action import deploy
from ..plugin_utils._deploy.diff import readable_diff
from ..plugin_utils._execute import Execute


class ActionModule(Action):
    def job(self, arguments: dict[str, Any], execute: Execute) -> dict[str, Any]:
        result = deploy(arguments, execute)
        if "diff" in result and self._task.diff:
            result["diff"] = readable_diff(result.get("summary", []), plain(result["diff"]))
        return result
