"""The base of the action plugins. Their `job` runs on the controller, and calls modules where the task runs."""

from __future__ import annotations

from abc import abstractmethod
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._documents import plain
from ..module_utils._errors import NodefitError
from ._execute import REHEARSAL, Execute


class Action(ActionBase):
    @abstractmethod
    def job(self, arguments: dict[str, Any], execute: Execute) -> dict[str, Any]: ...

    @property
    def collections(self) -> str | None:
        """This collection's root, if the task runs here."""
        return str(Path(__file__).parents[5]) if self._connection.transport == "local" else None

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        check_mode = self._task.check_mode

        def execute(module: str, arguments: dict[str, Any]) -> dict[str, Any]:
            self._task.check_mode = check_mode or REHEARSAL.items() <= arguments.items()
            try:
                return dict(self._execute_module(f"nodefit.autoscaler.{module}", arguments, task_vars=task_vars))
            finally:
                self._task.check_mode = check_mode

        try:
            result = self.job(plain(self._task.args), execute)
        except NodefitError as error:
            result = error.as_result()
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        result.pop("invocation", None)
        if not self._task.diff:
            result.pop("diff", None)
        return result
