"""Options of running passes on a schedule."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from .._errors import NodefitError
from .._units import parse_duration
from .connection import KubeConnection
from .names import AUDIENCE, HOST, PORT, Identity, matching
from .spec import Bytes, Parsed, option


def parse_minutes(text: str) -> int:
    """Parses an interval into minutes. It must divide an hour, because cron starts counting again each hour."""
    minutes = parse_duration(text) / 60
    if not (minutes.is_integer() and minutes and 60 % minutes == 0):
        raise NodefitError(f"{text} does not divide an hour into whole minutes. Use 1m, 2m, 5m, 10m or the like.")
    return int(minutes)


_Minutes = Annotated[int, Parsed(parse_minutes)]
_Folder = Annotated[str, matching(r"[/~][^\\\x00-\x1f\x7f]*", "a full path, free of backslashes and line breaks")]
_User = Annotated[str, matching(r"\w[\w.@-]*", "a user's name")]
_Address = Annotated[str, matching(rf"{HOST}?:{PORT}", "an ADDRESS:PORT")]
_Image = Annotated[str, matching(r"[!-~]+", "an image, like registry.example.com/nodefit:0.1.0")]


@dataclass(frozen=True)
class OnMachine:
    schedule_name: str | None = option("Name of the schedule on this machine. Unset, it is the cluster's name.")
    user: _User | None = option("Who runs the passes, if root installs them. Unset, it is whoever installs them.")
    config_dir: _Folder | None = option(
        "Where each schedule gets its folder. Unset, it is `/etc/nodefit` for root, and else `~/.config/nodefit`."
    )
    cron_dir: _Folder | None = option(
        "Folder for the cron entry. Unset, it is `/etc/cron.d` for root. Other users get a line in their crontab."
    )
    systemd_dir: _Folder | None = option(
        "Write the units to this folder, and do not start them. Unset, they are installed and started. "
        "Users other than root get user units."
    )
    keep_env: bool = option(
        "Save the current `PATH`, `KUBECONFIG`, `AWS_*`, `K8S_AUTH_*` and proxy variables in a private file.",
        default=True,
    )
    verify: bool = option(
        "Make a dry run in cron's environment first, or check the names for a pod. Install nothing if that fails. "
        "With false, a removal does not check whose schedule it is.",
        default=True,
    )


@dataclass(frozen=True)
class InCluster:
    image: _Image | None = option("Image for a CronJob or a Deployment, built from the Containerfile.")
    image_pull_secrets: list[str] = option("Names of Secrets for the registry.")
    service_account: str = option("Name of the pod's service account.", default="nodefit")
    create_service_account: bool = option("Create the service account. If false, it must exist already.", default=True)
    adopt: bool = option("Take over objects of the same names that something else made.", default=False)
    identity: Identity = option(
        "How the pod gets AWS credentials. With `auto`, the Ansible role chooses IRSA on EKS.", default="auto"
    )
    role_arn: str | None = option("Existing IAM role for IRSA. With it, no role is made.")
    oidc_audience: str = option("Audience of the service account's token, for IRSA.", default=AUDIENCE)
    credentials_secret: str | None = option("Existing Secret whose keys become the pod's environment variables.")
    history_claim: str | None = option("Existing PersistentVolumeClaim on which the passes keep their history.")
    memory: Bytes = option("Memory limit of a pass.", default="1Gi", minimum=1)
    control_plane: bool | None = option("Run on a control-plane node.")
    node_selector: dict[str, str] = option("Labels that the pod's node must have.")
    tolerations: list[dict[str, Any]] = option("More tolerations, as in a pod spec.")
    patches: dict[str, dict[str, Any]] = option("A patch for each kind of object, such as `CronJob`.")


@dataclass(frozen=True)
class CommonScheduleOptions:
    state: Literal["present", "absent"] = option("`absent` removes only what nodefit made.", default="present")
    method: Literal["cron", "systemd", "cronjob", "deployment"] = option(
        "What runs the passes: cron or a systemd service on this machine, or a CronJob or a Deployment in the cluster.",
        default="cron",
    )
    interval: _Minutes = option(
        "Time between runs, or at most between passes. It must divide an hour into whole minutes.", default="1m"
    )
    scale: dict[str, Any] = option("Options of the module `scale`, for each pass. The role fills it from variables.")
    extra_env: dict[str, str] = option("More environment variables. They go into a private file, or a Secret.")
    listen: _Address | None = option(
        "Where a service or a Deployment serves health and metrics. Unset, a Deployment has `:5000`, "
        "and a service has a port on `127.0.0.1` that follows from the schedule's name."
    )

    @property
    def is_in_cluster(self) -> bool:
        return self.method in ("cronjob", "deployment")

    @property
    def loops(self) -> bool:
        """Whether one process makes all passes."""
        return self.method in ("systemd", "deployment")


@dataclass(frozen=True)
class ScheduleOptions(InCluster, OnMachine, CommonScheduleOptions, KubeConnection):
    payload: str | None = option("Internal: what the action plugin prepared, as JSON.", secret=True)


@dataclass(frozen=True)
class ScheduleRoleOptions:
    manage_iam: bool = option("Whether to make the IAM role and policy for a CronJob or a Deployment.", default=True)
