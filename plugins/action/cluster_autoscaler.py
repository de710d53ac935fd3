# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._errors import NodefitError
from ..plugin_utils._deploy import deploy
from ..plugin_utils._render.terms import plain


class ActionModule(ActionBase):
    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)

        def execute(module: str, arguments: dict[str, Any]) -> dict[str, Any]:
            return dict(self._execute_module(f"nodefit.autoscaler.{module}", arguments, task_vars=task_vars))

        try:
            result = deploy(plain(self._task.args), execute)
        except NodefitError as error:
            return {"failed": True, "changed": False, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        result.pop("invocation", None)
        if not self._task.diff:
            result.pop("diff", None)
        return result
