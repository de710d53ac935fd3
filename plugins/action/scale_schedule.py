# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from pathlib import Path
from typing import Any

from ..plugin_utils._action import Action
from ..plugin_utils._deploy.action import Execute
from ..plugin_utils._schedule import schedule


class ActionModule(Action):
    def job(self, arguments: dict[str, Any], execute: Execute) -> dict[str, Any]:
        is_here = self._connection.transport == "local"
        return schedule(arguments, execute, str(Path(__file__).parents[5]) if is_here else None)
