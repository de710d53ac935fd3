# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any

from ..plugin_utils._action import Action
from ..plugin_utils._execute import Execute
from ..plugin_utils._switch.run import run_switch
from ..plugin_utils._switch.steps import Switch


class ActionModule(Action):
    def job(self, arguments: dict[str, Any], execute: Execute) -> dict[str, Any]:
        return run_switch(Switch(arguments, execute, self.collections, self._display.display), self._task.check_mode)
