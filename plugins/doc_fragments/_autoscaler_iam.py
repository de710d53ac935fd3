# Generated from plugins/module_utils/_options by `make generate`.
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  cluster_name:
    description: Name of the cluster. Writes are limited to its groups.
    type: str
    required: true
  state:
    description: C(absent) removes only what this module made.
    type: str
    default: present
    choices:
      - present
      - absent
  purpose:
    description: 'What uses the identity: Cluster Autoscaler, or nodefit''s own pass. C(shadow)
      is the same identity as C(scale), with a policy that only reads.'
    type: str
    default: cluster_autoscaler
    choices:
      - cluster_autoscaler
      - scale
      - shadow
  identity:
    description: How the pod gets credentials. C(auto) is C(irsa) on EKS or with C(oidc_issuer),
      and otherwise C(node_role). With C(secret), the policy is returned for you to attach to
      the keys' user.
    type: str
    default: auto
    choices:
      - auto
      - irsa
      - pod_identity
      - node_role
      - secret
  namespace:
    description: Namespace of the service account.
    type: str
    default: kube-system
  service_account:
    description: Name of the service account. Unset, it is C(cluster-autoscaler), or C(nodefit)
      for the purpose C(scale).
    type: str
  kubernetes_version:
    description: Version of Kubernetes, which decides the actions that Cluster Autoscaler needs.
      Unset, the cluster is asked.
    type: str
  autoscaler_version:
    description: Release of Cluster Autoscaler, if it is not the one for the cluster.
    type: str
  control_plane:
    description: With C(node_role), whether the pod runs on a control-plane node. Unset, it
      is true for Cluster Autoscaler if there is such a node, and false for a pass.
    type: bool
  node_selector:
    description: With C(node_role), labels that the pod's node must have.
    type: dict
  groups:
    description: Auto Scaling groups that may be scaled even without the cluster's discovery
      tag.
    type: list
    elements: str
  role_name:
    description: Name of the role to create. Unset, it is derived from the cluster's name and
      region. With C(node_role), it names the nodes' existing role, which is otherwise found
      from the nodes.
    type: str
  permissions_boundary:
    description: ARN of the role's permissions boundary. Unset, an existing boundary stays.
    type: str
  role_tags:
    description: Tags for the role. Other tags are left alone.
    type: dict
    aliases:
      - tags
  oidc_issuer:
    description: URL of the cluster's OIDC issuer, for IRSA. Unset, EKS is asked.
    type: str
  oidc_audience:
    description: Audience of the service account's token, for IRSA.
    type: str
    default: sts.amazonaws.com
"""
