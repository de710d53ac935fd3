"""What the autoscaler, the kubelet and kubectl write about a faulty install."""

from __future__ import annotations

from collections.abc import Iterator

from ..._text import some
from ..findings import Finding, finding
from ..permissions import Denial, denied
from .rule import Rule, Sightings

NO_ANSWER = (
    r"(?:dial tcp|i/o timeout|TLS handshake timeout|connection refused|no route to host|network is unreachable"
    r"|proxyconnect|Client\.Timeout exceeded)"
)
_NOT_SERVED = "the server could not find the requested resource"


def _denials(sightings: Sightings) -> Iterator[Finding]:
    denials = {}
    for (user, verb, resource, group, old_form, namespace), entry in sightings.items():
        old_resource, old_group = old_form.partition(".")[::2]
        denials[Denial(user, verb, resource or old_resource, group or old_group, namespace)] = entry
    return denied(denials)


def _unserved(sightings: Sightings) -> Iterator[Finding]:
    kinds = [groups[0] for groups in sightings]
    age = "older" if all("beta" in kind for kind in kinds) else "newer"
    summary = f"The image is {age} than the cluster: it asks for {some(kinds)}, which the API server does not serve."
    yield finding("api-not-served", sightings.values(), summary)


RULES = (
    Rule(
        "rbac-missing",
        r'User "([\w:.@-]+)" cannot (\w+) (?:resource "([\w/]+)" in API group "([\w.-]*)"|([\w./-]+))'
        r' (?:at the cluster scope|in the namespace "([\w-]+)")',
        explain=_denials,
    ),
    Rule(
        "rbac-missing",
        r"unknown \(get ([\w.]+)\)",
        "RBAC lets the autoscaler list {0} but not watch them.",
        "Add the verb `watch` on {0} to its ClusterRole.",
    ),
    Rule(
        "rbac-missing", r'Failed to watch \*[\w.]+: unknown[\n"]', fix="Add the verb `watch` on that kind to the role."
    ),
    Rule("rbac-missing", r'RBAC: (?:\[?cluster)?role\.rbac\.authorization\.k8s\.io "[^"\n]+" not found'),
    Rule("api-not-served", rf"to (?:list|watch) \*(v\w+\.\w+): {_NOT_SERVED}", explain=_unserved),
    Rule("api-not-served", rf"{_NOT_SERVED} \(get ([\w.-]+)\)", explain=_unserved),
    Rule("api-not-served", r'no matches for kind "\w+" in version'),
    Rule(
        "flag-unknown",
        r"unknown flag: (-[\w.-]+)",
        "This version does not know the flag {0}, so it exits.",
        "Remove `{0}`, or use a version that has it.",
    ),
    Rule("flag-unknown", r"unknown shorthand flag: |flag provided but not defined: "),
    Rule(
        "flag-invalid",
        r'" for "(?:-\w, )?(--[\w-]+)" flag: ',
        "The autoscaler refuses the value of {0}, so it exits.",
        "Correct the value of `{0}`. A duration needs a unit, as in `10m`, and no value takes quotes of its own.",
    ),
    Rule(
        "flag-invalid",
        r"flag needs an argument: |bad flag syntax: |Failed to parse flags: |Invalid configuration[,.] "
        r"|(?:parse|create) node group spec|wrong nodes configuration|[Ii]nvalid node group (?:auto discovery )?spec"
        r"|[Uu]nsupported discoverer specified|[Uu]nsupported parameter key|tag value not supplied"
        r"|invalid key=value pair|[Ii]nvalid ASG tag for auto discovery|empty value not allowed in key=value"
        r"|Expander \S+ (?:not supported|was specified multiple|came after)|flag must be true|[Uu]nknown estimator"
        r"|Unable to create leader election lock|Invalid value for --|Couldn't access cloud provider pricing"
        r"|is not a supported argument to --node-group-auto-discovery|invalid (?:min|max)imum nodes"
        r"|instance group name prefix|maximum size \d+ must be at least 1|Failed to get scheduler config"
        r"|Failed to validate and apply logging configuration|leaseDuration must be greater|renewDeadline must be",
    ),
    Rule(
        "command-missing",
        r'exec: "[^"\n]*": (?:executable file not found|stat [^\n]*no such file)|no command specified',
    ),
    Rule(
        "image-pull-failed",
        r"exec format error|no match for platform in manifest",
        "The image is not built for the node's architecture.",
        "Use a multi-architecture tag, or set `nodeSelector` to `kubernetes.io/arch: amd64`.",
    ),
    Rule(
        "image-pull-failed",
        r'pull(?:ing)? image "([\w./:-]*autoscaler[\w/-]*:\d[\w.-]*)"',
        "The image {0} cannot be pulled: published tags start with a v.",
    ),
    Rule(
        "image-pull-failed", r"Failed to pull image|Back-off pulling image|ImagePullBackOff|ErrImage|InvalidImageName"
    ),
    Rule("cloud-provider-wrong", r"Unknown cloud provider: |expected format gce://.*got (?:aws|azure):"),
    Rule(
        "cloud-config-invalid",
        r"Couldn't open cloud provider configuration|Couldn't read config: |failed to unmarshal config body"
        r"|Unable to validate custom endpoint overrides",
    ),
    Rule(
        "priorities-invalid",
        r"Wrong config\w+ for priority expander|Priority expander config map \S+ not found"
        r"|Can't parse YAML with priorities|no priorities info found for any",
    ),
    Rule(
        "priorities-invalid",
        r"Priority expander: node group (\S+) not found in",
        "The priority expander's configuration does not cover {0}, so it is passed over.",
        severity="info",
    ),
    Rule(
        "service-account-unusable",
        r"kubernetes\.io/serviceaccount/token: (?:no such file|permission denied)|error looking up service account"
        r"|unable to load in-cluster configuration|Failed to build (?:Kubernetes client configuration|config:)"
        r"|(?:apiserver|resource lock \S+|to (?:list|watch) \*[\w.]+): Unauthorized"
        r"|server has asked for the client to provide credentials",
    ),
    Rule("dns-failure", r"dial tcp: lookup \S+(?: on \S+)? .*(?:timeout|refused|no such host|misbehaving|unreachable)"),
    Rule("api-server-unreachable", rf"Failed to get nodes from apiserver: .*(?:{NO_ANSWER}|deadline exceeded|EOF)"),
    # A control plane's restart drops connections for a moment, and a loop that still runs shows that it was no more.
    Rule(
        "api-server-unreachable",
        rf'(?:Get|Put|Post) "?https://[^\s/]+/(?:apis?/|version)\S* .*{NO_ANSWER}',
        unless="Starting main loop",
    ),
    Rule("certificate-untrusted", r"x509: (?:certificate |failed to load system roots|cannot validate)"),
    Rule(
        "host-certificates",
        r"(?:mounting|mount source path|hostPath type check failed:|failed to mkdir) .*/etc/(?:ssl|pki)/"
        r'|SetUp failed for volume "ssl-certs"',
        "The container cannot start, because this node lacks the certificate file that it mounts from the host.",
        severity="critical",
    ),
    Rule(
        "container-not-started",
        r"CreateContainerConfigError|MountVolume\.SetUp failed for volume .*not found|couldn't find key \S+ in Secret"
        r'|Error: (?:secret|configmap) "\S+" not found|has runAsNonRoot and image',
    ),
    Rule(
        "autoscaler-unschedulable",
        r"FailedScheduling .*nodes are available",
        given=r"Image: +\S*cluster-autoscaler",
        unless=r"State: +(?:Running|Waiting|Terminated)",
    ),
    Rule("out-of-memory", r"OOMKilled|runtime: out of memory|out of memory: Kill.*cluster-autosca"),
    Rule("lease-lost", r"lost master|[Ff]ailed to renew lease|leader ?election lost"),
    Rule("panic", r"panic: |Observed a panic|fatal error: (?:concurrent map|all goroutines|stack overflow)"),
    Rule("health-check-failed", r"Liveness probe failed: .*statuscode: 500|failed liveness probe"),
    Rule(
        "fatal-error",
        r"F\d{4} \d\d:\d\d:\d\d|Failed to create (?:\w+ (?:Manager|SDK Provider|cloud provider)|autoscaler): "
        r"|Failed to (?:get nodes from apiserver|start metrics): ",
    ),
    Rule("pod-crashing", r"CrashLoopBackOff|Back-off restarting failed container"),
    Rule("error-logged", r'E\d{4} \d\d:\d\d:\d\d|"level": ?"error"'),
)
