#!/usr/bin/python
# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: autoscaler_iam
short_description: Give Cluster Autoscaler or the scale module a least-privilege AWS identity
version_added: 0.1.0
author: The nodefit maintainers (@nodefit)
description:
  - Creates a role that one service account can assume, with its OIDC provider or Pod Identity association.
  - With the identity V(node_role), it adds a policy to the nodes' role instead.
  - The policy allows only the actions that the autoscaler calls. It allows writes only to the cluster's groups.
  - It never takes over or deletes a role that it did not make.
extends_documentation_fragment:
  - nodefit.autoscaler._autoscaler_iam
  - nodefit.autoscaler._kubernetes
  - nodefit.autoscaler._aws
  - nodefit.autoscaler._attributes
"""

EXAMPLES = r"""
- name: Make a role for Cluster Autoscaler
  nodefit.autoscaler.autoscaler_iam:
    cluster_name: prod
  register: iam

- name: Make a role for scheduled passes, by Pod Identity
  nodefit.autoscaler.autoscaler_iam:
    cluster_name: prod
    purpose: scale
    identity: pod_identity
"""

RETURN = r"""
identity:
  description: The identity, with V(auto) resolved.
  returned: success
  type: str
  sample: irsa
region:
  description: The cluster's region.
  returned: success
  type: str
  sample: eu-west-1
role_arn:
  description: The role that the service account assumes, also in check mode. Null unless the identity is V(irsa) or
    V(pod_identity) and the state is V(present).
  returned: success
  type: str
  sample: arn:aws:iam::111122223333:role/nodefit-cluster-autoscaler-prod-eu-west-1
node_role_arns:
  description: The nodes' roles that have the policy.
  returned: when the identity is V(node_role) and the state is V(present)
  type: list
  elements: str
service_account:
  description: Name of the service account.
  returned: when the state is V(present)
  type: str
policy:
  description: The permission policy.
  returned: when the state is V(present)
  type: dict
trust_policy:
  description: The role's trust policy.
  returned: when RV(role_arn) is not null
  type: dict
changes:
  description: One line for each change.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._module import run
from ..module_utils._operations.iam.run import autoscaler_iam
from ..module_utils._options.iam import IamOptions


def main() -> None:
    run(IamOptions, autoscaler_iam)


if __name__ == "__main__":
    main()
