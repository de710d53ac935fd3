"""Whether the pod can take on its role: by IRSA, by Pod Identity, or from its node."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from .._cluster_autoscaler.iam import POD_IDENTITY_SERVICE, bare_issuer, subject, trust_policy
from .._cluster_autoscaler.install import Install
from .._cluster_autoscaler.releases import POD_IDENTITY
from .commands import command
from .findings import Finding, finding
from .policies import Request, Statement, allows, conditions, listed, names_action, statements_of

ROLE_ANNOTATION = "eks.amazonaws.com/role-arn"

_WEB_IDENTITY = "sts:AssumeRoleWithWebIdentity"


def role_exists(arn: str, role: dict[str, Any]) -> Iterator[Finding]:
    if not role:
        yield finding("role-missing", [f"The pod is given the role {arn}."], f"There is no IAM role {arn}.")
    elif role["Arn"].rpartition("/")[2] != arn.rpartition("/")[2] or role["Arn"].split(":")[1] != arn.split(":")[1]:
        summary = f"The pod is given the role {arn}, but its ARN is {role['Arn']}."
        yield finding("role-missing", [summary], summary, f"Set the annotation `{ROLE_ANNOTATION}={role['Arn']}`.")


def provider(issuer: str, found: dict[str, Any], audience: str, arn: str) -> Iterator[Finding]:
    if not found:
        url = f"https://{bare_issuer(issuer)}"
        create = command("aws", "iam", "create-open-id-connect-provider", "--url", url, "--client-id-list", audience)
        yield finding("oidc-provider-missing", [f"There is no {arn}."], fix=f"Run {create}.")
    elif audience not in found.get("ClientIDList", ()):
        flags = ("--open-id-connect-provider-arn", arn, "--client-id", audience)
        yield finding(
            "audience-mismatch",
            [f"Accepted: {', '.join(found.get('ClientIDList', ())) or 'none'}.", f"The token has: {audience}."],
            f"The OIDC provider does not accept the token's audience, {audience}.",
            f"Run {command('aws', 'iam', 'add-client-id-to-open-id-connect-provider', *flags)}.",
        )


def web_identity(install: Install, role: dict[str, Any], issuer: str, audience: str, arn: str) -> Iterator[Finding]:
    """Checks that the role trusts the service account. `arn` is the OIDC provider's."""
    real = {"sub": subject(install.namespace, install.service_account), "aud": audience}
    start = f"{bare_issuer(issuer)}:"
    statements = _for_principal(role, "Federated", arn)
    request = Request(_WEB_IDENTITY, "*", {start + key: value for key, value in real.items()}, _claims(statements))
    if allows(statements, request) is not False:
        return
    unmet = [
        (key, wanted)
        for each in statements
        if names_action(each, _WEB_IDENTITY)
        for (key, wanted), holds in conditions(each, request)
        if holds is False
    ]
    evidence = [
        f"The role wants {key} = {' or '.join(wanted)}; the token has {request.context.get(key, 'no such key')}."
        for key, wanted in unmet
    ]
    if not statements:
        evidence.append(f"The role trusts {', '.join(_principals(role)) or 'nobody'}; the cluster's provider is {arn}.")
    wrong_audience = bool(unmet) and all(key == f"{start}aud" for key, __ in unmet)
    what = f"the audience {audience}" if wrong_audience else real["sub"]
    document = trust_policy(
        "irsa",
        namespace=install.namespace,
        service_account=install.service_account,
        oidc_issuer=issuer,
        audience=audience,
    )
    document["Statement"][0]["Principal"] = {"Federated": arn}
    yield finding(
        "audience-mismatch" if wrong_audience else "trust-mismatch",
        evidence or [f"No statement lets {arn} call {_WEB_IDENTITY}."],
        f"The trust policy of {role['RoleName']} does not accept {what}.",
        _trusting(role, document),
    )


def pod_identity(install: Install, role: dict[str, Any]) -> Iterator[Finding]:
    account = {"namespace": install.namespace, "service-account": install.service_account}
    context = {f"aws:RequestTag/kubernetes-{key}": value for key, value in account.items()}
    statements = _for_principal(role, "Service", POD_IDENTITY_SERVICE)
    actions = ("sts:AssumeRole", "sts:TagSession")
    if refused := [action for action in actions if allows(statements, Request(action, context=context)) is False]:
        caller = f"{POD_IDENTITY_SERVICE}, for {install.namespace}/{install.service_account},"
        document = trust_policy("pod_identity", namespace=install.namespace, service_account=install.service_account)
        yield finding(
            "trust-mismatch",
            [f"{caller} may not call {' or '.join(refused)}.", f"Trust policy: {json.dumps(_trust(role))}"],
            f"The trust policy of {role['RoleName']} does not accept Pod Identity for this service account.",
            _trusting(role, document),
        )


def pod_identity_support(install: Install, has_agent: bool, cluster: str, region: str) -> Iterator[Finding]:
    if install.version and not install.version.within(POD_IDENTITY):
        evidence = f"{install} runs {install.version}; Pod Identity needs {POD_IDENTITY.replace(',', ', ')} or later."
        yield finding("pod-identity-unsupported", [evidence])
    if not has_agent:
        agent = "eks-pod-identity-agent"
        add = command(
            "aws", "eks", "create-addon", "--cluster-name", cluster, "--addon-name", agent, "--region", region
        )
        fix = f"Run {add}. The node's role needs `eks-auth:AssumeRoleForPodIdentity`."
        yield finding("pod-identity-agent", [f"The cluster has no {agent}, as add-on or DaemonSet."], fix=fix)


def injection(install: Install, pods: list[dict[str, Any]], variable: str, role_arn: str) -> Iterator[Finding]:
    """Finds pods that were not given their role. EKS's webhook adds `variable` to those that were."""
    for pod in pods:
        env = {each["name"]: each.get("value") for one in pod["spec"]["containers"] for each in one.get("env") or ()}
        if variable not in env or env.get("AWS_ROLE_ARN", role_arn) not in (role_arn, None):
            has = f"has the role {env['AWS_ROLE_ARN']}" if env.get("AWS_ROLE_ARN") else f"has no {variable}"
            evidence = f"Pod {pod['metadata']['name']} {has}, but its service account has the role {role_arn}."
            restart = command("kubectl", "-n", install.namespace, "delete", "pod", pod["metadata"]["name"])
            yield finding("identity-not-injected", [evidence], fix=f"Run {restart}.")
            return


def node_access(
    install: Install, instance_id: str, region: str, shares_credentials: bool, is_working: bool
) -> Iterator[Finding]:
    if not shares_credentials and not install.pod_spec.get("hostNetwork"):
        options = ("--instance-id", instance_id, "--http-endpoint", "enabled", "--http-put-response-hop-limit", "2")
        yield finding(
            "hop-limit",
            [f"{instance_id} needs IMDSv2 with a hop limit of 1, or has its metadata turned off."],
            fix="Give the service account a role of its own, through IRSA or Pod Identity. Or run "
            f"{command('aws', 'ec2', 'modify-instance-metadata-options', *options, '--region', region)}, and set the "
            "same in the launch template.",
            severity="warning" if is_working else None,
        )


def _trust(role: dict[str, Any]) -> list[Statement]:
    return statements_of([role.get("AssumeRolePolicyDocument") or {}])


def _principals(role: dict[str, Any]) -> list[str]:
    given = (each.get("Principal") for each in _trust(role))
    return [name for each in given if isinstance(each, dict) for names in each.values() for name in listed(names)]


def _for_principal(role: dict[str, Any], kind: str, name: str) -> list[Statement]:
    def names(principal: Any) -> list[Any]:
        return listed(principal.get(kind)) if isinstance(principal, dict) else [principal]

    return [each for each in _trust(role) if {name, "*"} & set(names(each.get("Principal")))]


def _claims(statements: list[Statement]) -> tuple[str, ...]:
    """Keys for a token's subject or audience. One that names another issuer, or has https:// in it, is never set."""
    keys = (key for each in statements for tests in each.get("Condition", {}).values() for key in tests)
    return tuple(key for key in keys if key.endswith((":sub", ":aud")))


def _trusting(role: dict[str, Any], document: dict[str, Any]) -> str:
    """The fix that adds a document to the role's trust policy. It keeps what is there, which others may use."""
    merged = json.dumps({**document, "Statement": [*document["Statement"], *_trust(role)]})
    update = command(
        "aws", "iam", "update-assume-role-policy", "--role-name", role["RoleName"], "--policy-document", merged
    )
    return f"Run {update}, then drop any statement that is stale or that denies it."
