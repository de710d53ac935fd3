"""The part of Sandbox that runs programs against it, and the environment that keeps them from real accounts."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

FOREIGN_PREFIXES = ("AWS_", "EC2_", "K8S_AUTH_", "KUBERNETES_SERVICE_")
DEAD_ENDPOINT = "http://127.0.0.1:9"


def isolated_env(endpoint=DEAD_ENDPOINT, kubeconfig="/nonexistent/kubeconfig"):
    return {
        "KUBECONFIG": str(kubeconfig),
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "AKIASANDBOXUSER00000",
        "AWS_SECRET_ACCESS_KEY": "fake-secret-of-no-real-account",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


def foreign_variables():
    """Variables of this process that could lead a client to a real cluster or account."""
    return [name for name in os.environ if name.startswith(FOREIGN_PREFIXES)]


@dataclass
class Result:
    returncode: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr

    def json(self):
        return json.loads(self.stdout)

    @property
    def recaps(self):
        """Ansible's PLAY RECAP, by host."""
        rows = re.findall(r"^(\S+)\s+: (ok=.*)$", self.stdout, re.MULTILINE)
        return {host: {key: int(count) for key, count in re.findall(r"(\w+)=(\d+)", row)} for host, row in rows}

    @property
    def recap(self):
        """The counts of the PLAY RECAP, summed over the hosts."""
        rows = list(self.recaps.values())
        return {key: sum(row[key] for row in rows) for key in (rows[0] if rows else ())}


class Commands:
    def spawn(self, command, env=None, **options):
        """Start a program with the sandbox's variables. A value of None in `env` unsets one."""
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
        variables = os.environ | dict.fromkeys(foreign_variables()) | self.env | {"PATH": path} | (env or {})
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        kept = {name: str(value) for name, value in variables.items() if value is not None}
        return subprocess.Popen([str(part) for part in command], env=kept, **(streams | options))

    def run(self, command, env=None, *, input=None, timeout=300, **options):
        with self.spawn(command, env, stdin=subprocess.PIPE, **options) as process:
            try:
                stdout, stderr = process.communicate(input, timeout)
            finally:
                process.kill()
        return Result(process.returncode, stdout, stderr)

    def playbook(self, playbook, *arguments, check=False, diff=False, env=None, **extra_vars):
        flags = [flag for flag, wanted in (("--check", check), ("--diff", diff)) if wanted]
        command = ["ansible-playbook", playbook, *flags, *arguments, "-e", json.dumps(extra_vars, default=str)]
        return self.run(command, {"ANSIBLE_NOCOLOR": "1", "ANSIBLE_FORCE_COLOR": None} | (env or {}))
