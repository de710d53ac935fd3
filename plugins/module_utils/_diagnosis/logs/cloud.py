"""What the clouds' SDKs write: AWS's v1 (`Code: message`) and v2 (`api error Code: message`), Azure's and Google's."""

from __future__ import annotations

from collections.abc import Iterator

from ..._options.connection import region_of_zone
from ..actions import refused
from ..findings import Finding, finding
from .install import NO_ANSWER
from .rule import Rule, Sightings

_DENIED = r"(?:AccessDenied|UnauthorizedOperation)"
_SERVICES = {"Auto Scaling": "autoscaling", "EC2": "ec2", "EKS": "eks"}
# SDK v1 does not always name the refused action, but the autoscaler's own words around the refusal tell it.
_ACTIONS_BY_CONTEXT = {
    "ec2:DescribeInstanceTypes": "Failed to generate AWS EC2 Instance Types",
    "ec2:GetInstanceTypesFromInstanceRequirements": "instance types from requirements|query instance requirements",
    "ec2:DescribeLaunchTemplateVersions": "Failed to query launch templ?ate",
    "eks:DescribeNodegroup": "Failed to query the managed nodegroup|from EKS DescribeNodegroup API",
}
_ANY_CONTEXT = "|".join(_ACTIONS_BY_CONTEXT.values())


def _named_actions(sightings: Sightings) -> Iterator[Finding]:
    return refused({groups[0]: entry for groups, entry in sightings.items()})


def _failed_operations(sightings: Sightings) -> Iterator[Finding]:
    return refused({f"{_SERVICES[service]}:{operation}": entry for (service, operation), entry in sightings.items()})


def _implied_action(action: str, context: str) -> Rule:
    return Rule(
        "iam-denied",
        rf"(?:{context}).*{_DENIED}",
        unless=rf"to perform: (?:{action}|sts:)|operation error \w+: {action.partition(':')[2]},",
        distinct=True,
        explain=lambda sightings: refused({action: sightings[()]}),
    )


def _zones_as_regions(sightings: Sightings) -> Iterator[Finding]:
    for (zone,), entry in sightings.items():
        summary = f"The availability zone {zone} is given as the region."
        yield finding("region-wrong", [entry], summary, f"Set `AWS_REGION={region_of_zone(zone)}` on the container.")


def _azure_setting(message: str, summary: str, fix: str) -> Rule:
    return Rule("azure-settings", message, summary, fix, distinct=True)


_AWS = (
    Rule(
        "role-missing",
        r"Request ARN is invalid|at 'roleArn' failed to satisfy|AssumeRoleWithWebIdentityInput\.RoleArn"
        r"|role ARN is not set",
    ),
    Rule(
        "oidc-provider-missing",
        r"No OpenIDConnect provider found in your account for (https://[\w./:-]+)",
        "The role's account has no IAM OIDC provider for the issuer {0}.",
        "Run `aws iam create-open-id-connect-provider --url {first} --client-id-list sts.amazonaws.com`.",
    ),
    Rule("oidc-provider-missing", r"No OpenIDConnect provider found"),
    Rule(
        "oidc-provider-missing",
        r"doesn't match configured thumbprint|retrieve verification key from your identity provider"
        r"|IDPCommunicationError",
        "STS cannot verify tokens against the cluster's IAM OIDC provider.",
        "Check that the issuer's discovery document and keys are public, and correct the provider's thumbprint with "
        "`aws iam update-open-id-connect-provider-thumbprint`.",
    ),
    Rule("audience-mismatch", r"Incorrect token audience"),
    Rule("trust-mismatch", r"authorized to perform:? sts:AssumeRoleWithWebIdentity"),
    Rule(
        "trust-mismatch",
        r"authorized to perform:? sts:(?:AssumeRole|TagSession)\b|Unauthorized Exception! EKS does not have permission",
        "The role's trust policy does not let this caller assume it.",
        "Allow the caller `sts:AssumeRole` in the role's trust policy. Pod Identity calls as "
        "`pods.eks.amazonaws.com`, and also needs `sts:TagSession`.",
    ),
    Rule(
        "trust-mismatch",
        r"WebIdentityErr: failed to retrieve credentials",
        "The pod cannot assume its role. STS's reason is cut from this log; most often it is the trust policy.",
        unless=r"caused by: ",
    ),
    Rule(
        "token-unreadable",
        r"WebIdentityErr: unable to read file|failed to retrieve jwt from provide|failed fetching WebIdentity token"
        r"|amazonaws\.com/serviceaccount/[\w-]*token: (?:permission denied|no such file)",
    ),
    Rule("pod-identity-unsupported", r"only loopback hosts are allowed"),
    Rule(
        "pod-identity-agent",
        rf"169\.254\.170\.23\S* .*{NO_ANSWER}|CredentialsEndpointError|eks-auth:AssumeRoleForPodIdentity",
    ),
    Rule(
        "credentials-missing",
        r"NoCredentialProviders|no EC2 IMDS role found|EC2RoleRequestError|no EC2 instance role found"
        r"|static credentials are empty|Unable to locate credentials",
    ),
    Rule(
        "credentials-rejected",
        r"InvalidClientTokenId|SignatureDoesNotMatch|ExpiredToken|UnrecognizedClientException|AuthFailure: "
        r"|RequestExpired|InvalidSignatureException|IncompleteSignature",
    ),
    Rule(
        "iam-denied",
        r"is not authorized to perform: ((?:autoscaling|ec2|eks):\w+)",
        explain=_named_actions,
    ),
    Rule(
        "iam-denied",
        r"operation error (Auto Scaling|EC2|EKS): (\w+), https response error StatusCode: 40\d, RequestID: [\w-]*, "
        rf"(?:api error )?{_DENIED}",
        explain=_failed_operations,
    ),
    *(_implied_action(action, context) for action, context in _ACTIONS_BY_CONTEXT.items()),
    Rule(
        "iam-denied",
        r"AccessDenied(?:Exception)?: |UnauthorizedOperation: ",
        unless=rf"authorized to perform:? \w+:|operation error |(?:{_ANY_CONTEXT}).*{_DENIED}",
    ),
    Rule(
        "region-missing",
        r"MissingRegion|Missing Region|could not find region configuration|Failed to get AWS Region"
        r"|failed to determine AWS region|region was not a valid DNS name|A region must be set",
    ),
    Rule("region-wrong", r"\.([a-z]{2}(?:-[a-z]+){1,2}-\d[a-z])\.amazonaws\.com", explain=_zones_as_regions),
    Rule("region-wrong", r"Credential should be scoped to a valid region|invalid input region"),
    Rule("sts-unreachable", rf"https://sts\.[\w.-]*amazonaws\.com\S* .*(?:{NO_ANSWER}|deadline exceeded)"),
    Rule("price-list-unreachable", r"Error fetching https://(?:api\.)?pricing\.|unable to load EC2 Instance Type list"),
    Rule(
        "cloud-unreachable",
        r"RequestError: send request failed|request send failed"
        rf"|https://[\w.-]*(?:management\.azure|microsoftonline|googleapis)\.com\S* .*{NO_ANSWER}",
        unless=r"169\.254\.169\.254",
    ),
    Rule("cloud-unreachable", rf"https://(?:autoscaling|ec2|eks)\.[\w.-]*amazonaws\.com\S* .*{NO_ANSWER}"),
    Rule(
        "credentials-missing",
        rf"169\.254\.169\.254/latest/\S* .*(?:{NO_ANSWER}|deadline exceeded)|EC2MetadataError",
        unless="Refreshed ASG list|Starting main loop",
    ),
    Rule(
        "cloud-throttled",
        r"Throttling(?:Exception)?: |RequestLimitExceeded|Rate exceeded|retry quota exceeded|[rR]ateLimitExceeded"
        r"|HTTPStatusCode: 429|StatusCode=429|RESPONSE 429|azure cloud provider (?:throttled|rate limited)",
    ),
)

_AZURE = (
    _azure_setting("resource group not set", "Azure's resource group is not set.", "Set `ARM_RESOURCE_GROUP`."),
    _azure_setting("subscription ID not set", "Azure's subscription is not set.", "Set `ARM_SUBSCRIPTION_ID`."),
    _azure_setting("tenant ID not set", "Azure's tenant is not set.", "Set `ARM_TENANT_ID`."),
    _azure_setting("ARM Client ID not set", "Azure's client ID is not set.", "Set `ARM_CLIENT_ID`."),
    _azure_setting(
        "can not combine both managed identity and workload identity",
        "Azure managed identity and workload identity are both on.",
        "Keep one of `ARM_USE_MANAGED_IDENTITY_EXTENSION` and `ARM_USE_WORKLOAD_IDENTITY_EXTENSION`.",
    ),
    _azure_setting(
        r"unsupported VM type: |vmtype \S+ not supported|does not support autodiscovery"
        r"|deployment(?:Parameters)? not set|azuredeploy\.parameters\.json: no such",
        "The Azure VM type is not supported, or lacks its deployment settings.",
        "Set `ARM_VM_TYPE=vmss`. The type `standard` needs `ARM_DEPLOYMENT` and its parameters file.",
    ),
    Rule(
        "azure-settings",
        r"[Nn]o credentials provided for A|unsupported authorization method|failed to parse (?:ARM|AZURE)_"
        r"|ResourceGroupNotFound|SubscriptionNotFound|InvalidSubscriptionId|backoff is enabled but retries"
        r"|There is no cloud environment matching|failed to get Azure credentials",
    ),
    Rule(
        "azure-credentials",
        r"AADSTS\d+|Failed to refresh the Token|Identity not found|Multiple user assigned identities"
        r"|(?:Identity|Secret|Azure|Assertion)Credential(?:: | authentication failed)"
        r"|InvalidAuthenticationToken|failed to read a file with a federated",
    ),
    Rule(
        "azure-denied",
        r"does not have (?:authorization|permission) to perform action(?:\(s\))? '([\w./]+)'",
        "The Azure identity may not perform {0}.",
    ),
    Rule("azure-denied", r"AuthorizationFailed"),
)

_GCE = (
    Rule(
        "gce-credentials",
        r"could not find default credentials|metadata: GCE metadata .* not defined|oauth2: cannot fetch token"
        r"|computeMetadata/v1/\S* .*(?:dial tcp|timeout|deadline)|googleapi: Error 401|error getting credentials using",
    ),
    Rule(
        "gce-denied",
        r"Required '(compute\.[\w.]+)' permission",
        "The Google service account lacks the permission {0}.",
    ),
    Rule("gce-denied", r"insufficient authentication scopes|insufficientPermissions|accessNotConfigured"),
)

RULES = (*_AWS, *_AZURE, *_GCE)
