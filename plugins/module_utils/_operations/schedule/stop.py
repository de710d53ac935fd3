"""Stops the runs of a schedule on this machine, and reopens the nodes that they were draining."""

from __future__ import annotations

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from ..._errors import NodefitError
from ..._kube.client import Kube
from .aftermath import tidy_up
from .paths import SchedulePaths
from .verify import given_options

# Ample for a run to free its lock.
_PATIENCE = 8


def stop_runs(paths: SchedulePaths) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        end, told = time.monotonic() + _PATIENCE, set[int]()
        while (runs := _runs(paths)) and time.monotonic() < end:
            for process in runs - told:
                with suppress(ProcessLookupError):
                    os.kill(process, number)
            told |= runs
            time.sleep(0.1)


def _runs(paths: SchedulePaths) -> set[int]:
    """The processes that are the script, or what it has become."""
    script, config = (os.fsencode(paths.folder / name) for name in ("run", "options.yml"))
    found = set()
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):  # it has ended
            words = file.read_bytes().split(b"\0")
            if words[:2] == [b"/bin/sh", script] or words[3:6] == [b"scale", b"--config", config]:
                found.add(int(file.parent.name))
    return found


def main() -> int:
    """Reopens the nodes in a pass's environment."""
    try:
        options = given_options()
        sys.stdout.writelines(f"{each}\n" for each in tidy_up(Kube(options), options.namespace)[1])
    except NodefitError as error:
        sys.stdout.write(f"Nodes may still be tainted, and `nodefit pause` reopens them. {error}\n")
    return 0
