"""Where a schedule lives on this machine, and who runs it."""

from __future__ import annotations

import os
import pwd
import re
from dataclasses import replace
from pathlib import Path

from ..._digest import digest
from ..._errors import NodefitError
from ..._options.schedule import ScheduleOptions

_LONGEST_NAME = 60  # by judgement, well inside systemd's 255 characters


class SchedulePaths:
    def __init__(self, options: ScheduleOptions) -> None:
        self.options = options
        self.slug = slug(options.schedule_name or "default")
        self.unit = f"nodefit-{self.slug}"
        default = "/etc/nodefit" if self.is_root else "~/.config/nodefit"
        self.folder = Path(options.config_dir or default).expanduser() / self.slug
        self.script = self.folder / "run"

    def is_wanted(self, method: str) -> bool:
        return self.options.state == "present" and self.options.method == method

    def as_its_owner(self) -> SchedulePaths:
        """With the user that the installed schedule has, whichever is given now."""
        variables = self.folder / "environment"
        try:
            user = None if variables.stat().st_uid == os.geteuid() else variables.owner()
        except OSError:
            return self
        except KeyError:  # that account has been deleted
            user = "nobody"
        return SchedulePaths(replace(self.options, user=user))

    @property
    def is_root(self) -> bool:
        return os.geteuid() == 0

    @property
    def account(self) -> pwd.struct_passwd:
        user = self.options.user
        try:
            account = pwd.getpwnam(user) if user else pwd.getpwuid(os.geteuid())
        except KeyError:
            raise NodefitError(f"This machine has no user {user or os.geteuid()}. Correct the option user.") from None
        if account.pw_uid != os.geteuid() and not self.is_root:
            raise NodefitError(f"Only root can schedule passes for {user}. Use become, or leave the option user out.")
        return account


def slug(name: str) -> str:
    """A file name that cron accepts. If characters must be replaced, a hash keeps different names apart."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[:_LONGEST_NAME]
    return name if plain == name else f"{plain}-{digest(name)[:8]}".lstrip("-")
