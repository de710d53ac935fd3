"""Runs the module scale_schedule in this process, the way its action plugin does."""

import re
import subprocess

from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.deploy.cluster_info import cluster_info
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.schedule.run import scale_schedule
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils import _schedule
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._registry import MODULES

JOBS = {"cluster_info": cluster_info, "scale_schedule": scale_schedule}


def schedule(check=False, **options):
    def execute(module, arguments):
        return JOBS[module](load(MODULES[module], arguments), check)

    return _schedule.schedule(options, execute, None)


def folders(root):
    """Options that keep a schedule away from this machine's own cron and systemd."""
    return {name: str(root / name) for name in ("config_dir", "cron_dir", "systemd_dir")}


def run_like_cron(entry, home):
    """Runs the entry of a file for /etc/cron.d. The command ends at a bare percent sign."""
    (line,) = [line for line in entry.read_text().splitlines() if not line.startswith("#")]
    command = re.split(r"(?<!\\)%", line.split(None, 6)[6])[0].replace(r"\%", "%")
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}
    return subprocess.run(["/bin/sh", "-c", command], env=env, cwd=home, capture_output=True, text=True, check=False)
