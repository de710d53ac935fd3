"""Runs the modules scale_schedule and switch in this process, the way their action plugins do."""

import re
import subprocess

from ansible_collections.nodefit.autoscaler.plugins.module_utils._documents import plain
from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.deploy.cluster_info import cluster_info
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.iam.run import autoscaler_iam
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.schedule.run import scale_schedule
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.switch.run import switch_step
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.verify.run import verify
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._execute import REHEARSAL
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._registry import MODULES
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._schedule import Schedule
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._switch.run import run_switch
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._switch.steps import Switch

JOBS = {
    "autoscaler_iam": autoscaler_iam,
    "cluster_info": cluster_info,
    "scale_schedule": scale_schedule,
    "switch": switch_step,
    "verify": verify,
}


def executor(check):
    def execute(module, arguments):
        given = plain({name: arguments[name] for name in arguments.keys() - REHEARSAL.keys()})
        try:
            return plain(JOBS[module](load(MODULES[module], given), check or len(given) < len(arguments)))
        except NodefitError as error:
            return plain(error.as_result())

    return execute


def schedule(check=False, **options):
    return Schedule(options, executor(check), None).apply()


def switch(check=False, execute=None, **options):
    return run_switch(Switch(options, execute or executor(check), None, print), check)


def folders(root):
    """Options that keep a schedule away from this machine's own cron and systemd."""
    return {name: str(root / name) for name in ("config_dir", "cron_dir", "systemd_dir")}


def run_like_cron(entry, home):
    """Runs the entry of a file for /etc/cron.d. The command ends at a bare percent sign."""
    (line,) = [line for line in entry.read_text().splitlines() if not line.startswith("#")]
    command = re.split(r"(?<!\\)%", line.split(None, 6)[6])[0].replace(r"\%", "%")
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}
    return subprocess.run(["/bin/sh", "-c", command], env=env, cwd=home, capture_output=True, text=True, check=False)
