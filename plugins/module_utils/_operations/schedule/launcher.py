"""The folder from which a scheduled pass runs: a script, its options and its environment variables."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..._errors import NodefitError
from ..._kube.kubeconfig import current_context
from ..._options.scale import MAY_BE_SECRET
from ..._text import some
from ..._version import VERSION
from .paths import SchedulePaths
from .steps import File, text_of
from .verify import REFUSED

_KEPT = re.compile(
    r"PATH|PYTHONPATH|KUBECONFIG|NODEFIT_HEARTBEAT_URL|"
    r"(AWS|K8S_AUTH)_\w+|(?i:(https?|no)_proxy)|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE"
)
_PATHS = ("kubeconfig", "ca_cert", "client_cert", "client_key", "aws_ca_bundle", "metrics_file", "history_dir")
_CRON_PATH = "/usr/bin:/bin"

_SCRIPT = """\
#!/bin/sh
# Made by nodefit {version}. It takes the flags of `nodefit scale`, such as --dry-run and --once.
{origin}set -e
folder=$(dirname -- "$0")
. "$folder/environment"
exec {python} -c {program} scale --config "$folder/options.yml" "$@"
"""
# What the next install needs to know, even if the cluster does not answer then.
_ORIGIN = "# Installed for the cluster [{}] with {}\n"
# With -c, Python would first look for modules in the working directory.
_PROGRAM = """\
import sys; sys.path[:] = {paths!r} + list(filter(None, sys.path))
from ansible_collections.nodefit.autoscaler.plugins.{module} import {function}
sys.exit({function}())"""
_COMMAND, _VERIFIER = "plugin_utils._cli.main", "module_utils._operations.schedule.verify"
_REOPENER = "module_utils._operations.schedule.stop"


def launcher_files(paths: SchedulePaths, scale: dict[str, Any], env: dict[str, str]) -> dict[str, File]:
    """Builds the files that the script reads."""
    import yaml

    env = _kept_variables(paths) | env
    _refuse_unusable(scale, env)
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in sorted(env.items()))
    owner = paths.account.pw_uid
    return {
        "options.yml": File(yaml.safe_dump(_with_pinned_context(paths, scale, env)), 0o600, owner),
        "environment": File(exports, 0o600, owner),
    }


def run_script(collections: str | None, cluster_uid: str, settings: dict[str, Any]) -> File:
    """`collections` is where this collection is, if Python would not find it."""
    return _script(_COMMAND, collections, origin=_ORIGIN.format(cluster_uid, json.dumps(settings, sort_keys=True)))


def origin_of(script: str) -> tuple[str, dict[str, Any] | None]:
    """The cluster's UID and the settings that `run_script` was given."""
    if found := re.search(r"^# Installed for the cluster \[(.*?)\] with (\{.*)", script, re.MULTILINE):
        with suppress(ValueError):
            return found[1], json.loads(found[2])
    return "", None


def installed_files(paths: SchedulePaths) -> tuple[SchedulePaths, dict[str, File]]:
    """They are to be run as their owner, who may have edited them."""
    paths = paths.as_its_owner()
    owner = paths.account.pw_uid
    return paths, {name: File(text_of(paths.folder / name), 0o600, owner) for name in ("options.yml", "environment")}


def verified_cluster_uid(paths: SchedulePaths, files: dict[str, File], collections: str | None) -> str:
    """Fails if the groups are another cluster's. It is empty if the cluster does not answer."""
    done = _run_like_cron(paths, files | {"run": _script(_VERIFIER, collections)})
    if done.returncode == REFUSED:
        raise NodefitError(done.stdout)
    return done.stdout


def try_launcher(paths: SchedulePaths, files: dict[str, File], *, may_be_contested: bool) -> None:
    if (done := _run_like_cron(paths, files, "--dry-run", "--output", "json")).returncode:
        cause = done.stderr.strip().rpartition("\n")[2].removeprefix("nodefit: ")
        raise NodefitError(
            f"Nothing was installed. A dry run as {paths.account.pw_name}, in the schedule's environment, failed: "
            f"{cause}{'.' * (cause[-1:] not in '.?')} To install without this check, set verify to false."
        )
    if not may_be_contested and (contested := json.loads(done.stdout.splitlines()[-1]).get("contested_groups")):
        raise NodefitError(
            f"Nothing was installed. A live Cluster Autoscaler manages {some(contested)}, so every pass would fail. "
            "Run the playbook nodefit.autoscaler.switch, or set the option shadow. "
            "To install all the same, set verify to false."
        )


def reopen_with(paths: SchedulePaths, files: dict[str, File], collections: str | None) -> list[str]:
    """Reopens the nodes of the cluster that these files lead to, as the installer may not. Returns warnings."""
    done = _run_like_cron(paths, files | {"run": _script(_REOPENER, collections)})
    return done.stdout.splitlines() + ["Nodes may still be tainted. Run `nodefit pause`."] * bool(done.returncode)


def cluster_uid_of(paths: SchedulePaths, files: dict[str, File], collections: str | None) -> str:
    """That of the cluster which these files lead to. Empty if it cannot be read."""
    return _run_like_cron(paths, files | {"run": _script(_VERIFIER, collections, "print_cluster_uid")}).stdout


def _script(module: str, collections: str | None, function: str = "main", origin: str = "") -> File:
    paths = [collections] if collections and collections not in sys.path else []
    program = _PROGRAM.format(paths=paths, module=module, function=function)
    python = shlex.quote(sys.executable)
    return File(_SCRIPT.format(version=VERSION, origin=origin, python=python, program=shlex.quote(program)), 0o755)


def _run_like_cron(paths: SchedulePaths, files: dict[str, File], *flags: str) -> subprocess.CompletedProcess[str]:
    """Runs the script from a temporary folder, as the schedule's user and with only cron's variables."""
    account = paths.account
    bare = {"HOME": account.pw_dir, "LOGNAME": account.pw_name, "PATH": _CRON_PATH, "SHELL": "/bin/sh"}
    identity: dict[str, Any] = {}
    if account.pw_uid != os.geteuid():
        groups = os.getgrouplist(account.pw_name, account.pw_gid)
        identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": groups}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o711)
        for name, file in files.items():
            file.write(Path(folder, name))
        command = ["/bin/sh", f"{folder}/run", *flags]
        return subprocess.run(
            command, env=bare, cwd="/", capture_output=True, errors="replace", check=False, **identity
        )


def _shown_options(text: str) -> str:
    """The options file as a diff shows it. Connection options are hidden, since a URL or kubeconfig may be secret."""
    import yaml

    with suppress(yaml.YAMLError, AttributeError, TypeError):
        known = {
            name: "(hidden)" if name in MAY_BE_SECRET - {"context"} else value
            for name, value in yaml.safe_load(text).items()
        }
        return str(yaml.safe_dump(known))
    return "(hidden)"


# What a diff may show of each file.
DIFF_FILTERS: dict[str, Callable[[str], str]] = {
    "options.yml": _shown_options,
    "environment": lambda text: "(hidden)",
    "run": str,
}


def _kept_variables(paths: SchedulePaths) -> dict[str, str]:
    """The installer's environment variables that passes inherit. They hold credentials, so other users get none."""
    if not paths.options.keep_env or paths.account.pw_uid != os.geteuid():
        return {}
    return {name: value for name, value in os.environ.items() if value and (name == "HOME" or _KEPT.fullmatch(name))}


def _refuse_unusable(scale: dict[str, Any], env: dict[str, str]) -> None:
    if "session_token" in scale or env.get("AWS_SESSION_TOKEN") or env.get("AWS_SECURITY_TOKEN"):
        raise NodefitError(
            "The AWS credentials have a session token, so the passes would stop when it expires. "
            "Use a profile or the machine's role. Then remove the token, or set keep_env to false."
        )
    for name in _PATHS:
        if isinstance(scale.get(name), str) and not scale[name].startswith(("/", "~")):
            raise NodefitError(f"The option {name} is a relative path. Scheduled passes need the full path.")
    # A dry run writes no metrics, so it would not find this out.
    if "metrics_file" in scale and not Path(scale["metrics_file"]).expanduser().parent.is_dir():
        raise NodefitError(f"There is no folder for the metrics_file {scale['metrics_file']}. Create it first.")


def _with_pinned_context(paths: SchedulePaths, scale: dict[str, Any], env: dict[str, str]) -> dict[str, Any]:
    """Adds the current context to the options, so that `kubectl config use-context` cannot redirect passes."""
    is_settled = any(scale.get(name) or env.get(f"K8S_AUTH_{name.upper()}") for name in ("context", "host"))
    kubeconfig = scale.get("kubeconfig") or env.get("K8S_AUTH_KUBECONFIG") or env.get("KUBECONFIG") or "~/.kube/config"
    if is_settled or not isinstance(kubeconfig, str):
        return scale
    context = current_context(kubeconfig.replace("~/", f"{env.get('HOME', paths.account.pw_dir)}/"))
    return {**scale, "context": context} if context else scale
