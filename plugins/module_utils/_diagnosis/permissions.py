"""Says how to grant Kubernetes permissions that were denied, whether a log or an access review showed that."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from .._text import some
from .findings import Finding, finding

_READING = ("get", "list", "watch")
# What the autoscaler does with these, so that one grant ends the matter and not just the first refusal.
_COMPANION_VERBS = {"leases": ("create", "get", "update"), "events": ("create", "patch")}
_KEPT_IN_NAMESPACE = ("configmaps", "leases")
# Two for each kind of resource. More would push the finding off the screen.
_MOST_COMMANDS = 12


class Denial(NamedTuple):
    user: str
    verb: str
    resource: str
    group: str = ""
    namespace: str = ""

    @property
    def kind(self) -> str:
        """The resource as kubectl takes it, like leases.coordination.k8s.io or pods/eviction."""
        resource, slash, subresource = self.resource.partition("/")
        return f"{resource}.{self.group}".rstrip(".") + slash + subresource

    @property
    def account(self) -> str:
        """NAMESPACE:NAME, or empty if the user is no service account."""
        return self.user.partition("system:serviceaccount:")[2]


def denied(denials: Mapping[Denial, str], dispensable: Collection[str] = ()) -> Iterator[Finding]:
    """Findings for denials, each given with its evidence. Scaling goes on without the `dispensable` resources."""
    astray = {each: evidence for each, evidence in denials.items() if _is_astray(each)}
    if astray:
        first = next(iter(astray))
        home = first.account.partition(":")[0]
        yield finding(
            "namespace-mismatch",
            astray.values(),
            f"The autoscaler runs in {home} but keeps its Lease and status in {first.namespace}, and is denied there.",
            f"Set `--namespace={home}`, and put its Role and RoleBinding in {home}.",
        )
    if missing := {each: evidence for each, evidence in denials.items() if each not in astray}:
        advice, commands = "Apply the RBAC rules of the image's version, or grant just these:", list(_grants(missing))
        if len(commands) > _MOST_COMMANDS:
            advice = (
                "Many rights are missing. Check the role bindings, or apply the roles and bindings that "
                "`nodefit render rbac --kubernetes-version VERSION --namespace NAMESPACE --service-account NAME` "
                "prints. Leave out its service account, which lacks your annotations."
            )
            commands = []
        if next(iter(missing)).account.endswith(":default"):
            advice = f"The pod runs as the default service account, so set its `serviceAccountName`. {advice}"
        wanted = some(f"{each.verb} {each.kind}" for each in missing)
        yield finding(
            "rbac-missing",
            missing.values(),
            f"RBAC does not let {next(iter(missing)).user} {wanted}.",
            "\n".join((advice, *commands)),
            None if any(_stops_scaling(each) and each.resource not in dispensable for each in missing) else "warning",
        )


def _stops_scaling(denial: Denial) -> bool:
    """Whether scaling needs this right. Events and the status ConfigMap only inform people."""
    return denial.resource != "events" and (denial.resource != "configmaps" or denial.verb in ("list", "watch"))


def _is_astray(denial: Denial) -> bool:
    home = denial.account.partition(":")[0]
    return denial.resource in _KEPT_IN_NAMESPACE and bool(home) and denial.namespace not in ("", home)


def _grants(denials: Iterable[Denial]) -> Iterator[str]:
    verbs: dict[Denial, set[str]] = {}
    for each in denials:
        usual = _COMPANION_VERBS.get(each.resource, _READING if each.verb in _READING else ())
        namespace = each.namespace if each.resource in _KEPT_IN_NAMESPACE else ""
        verbs.setdefault(each._replace(verb="", namespace=namespace), set()).update(usual, [each.verb])
    for each, needed in verbs.items():
        listed = sorted(needed)
        role, scope = ("role", ["-n", each.namespace]) if each.namespace else ("clusterrole", [])
        name = "-".join(("autoscaler", each.resource.replace("/", "-"), *listed))
        subject = f"--serviceaccount={each.account}" if each.account else f"--user={each.user}"
        create = ["kubectl", *scope, "create"]
        yield shlex.join([*create, role, name, f"--verb={','.join(listed)}", f"--resource={each.kind}"])
        yield shlex.join([*create, f"{role}binding", name, f"--{role}={name}", subject])
