"""The base of the action plugins. Their `job` runs on the controller, and calls modules where the task runs."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._documents import plain
from ..module_utils._errors import NodefitError
from ._deploy.action import Execute


class Action(ActionBase):
    @abstractmethod
    def job(self, arguments: dict[str, Any], execute: Execute) -> dict[str, Any]: ...

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)

        def execute(module: str, arguments: dict[str, Any]) -> dict[str, Any]:
            return dict(self._execute_module(f"nodefit.autoscaler.{module}", arguments, task_vars=task_vars))

        try:
            result = self.job(plain(self._task.args), execute)
        except NodefitError as error:
            return {"failed": True, "changed": False, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        result.pop("invocation", None)
        if not self._task.diff:
            result.pop("diff", None)
        return result
