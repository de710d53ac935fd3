# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: clusters
short_description: Choose the inventory hosts that stand for clusters
version_added: 0.1.0
author: The nodefit maintainers (@nodefit)
description:
  - Returns a pattern for a play's C(hosts), which is how the playbooks serve both one cluster and a fleet.
  - A host stands for a cluster if it has a variable that names one, such as C(nodefit_cluster_name),
    C(nodefit_kubeconfig) or C(nodefit_context). Without such a host, the pattern is C(localhost).
  - The extra variable C(nodefit_cluster_name) means one run, on the host of that name or else on C(localhost).
  - The extra variable C(nodefit_hosts) is a pattern that wins over all this.
"""

EXAMPLES = r"""
- name: Work on each cluster
  hosts: "{{ lookup('nodefit.autoscaler.clusters') }}"
  connection: local
  roles:
    - nodefit.autoscaler.doctor
"""

RETURN = r"""
_raw:
  description: The pattern.
  type: list
  elements: str
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils._registry import ROLES

_PREFIXES = ("nodefit", *ROLES)
_NAMING = [
    f"{prefix}_{name}" for prefix in _PREFIXES for name in ("cluster_name", "kubeconfig", "context", "host", "groups")
]


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **settings: Any) -> list[Any]:
        if "nodefit_hosts" in variables:
            return [self._templar.template(variables["nodefit_hosts"])]
        # The last comma keeps Ansible from splitting a name at its colons, as in an ARN.
        return [",".join(self._hosts(variables)) + ","]

    def _hosts(self, variables: dict[str, Any]) -> list[str]:
        hosts, hostvars = list(variables.get("groups", {}).get("all", ())), variables.get("hostvars")
        is_limited, name = bool(variables.get("ansible_limit")), variables.get("nodefit_cluster_name")
        if name is not None and not is_limited:
            return [name] if name in hosts else ["localhost"]
        if hostvars is None:  # --list-hosts and --syntax-check load none
            return hosts or ["localhost"]
        clusters = [host for host in hosts if any(each in hostvars[host] for each in _NAMING)]
        if is_limited:
            return [*(clusters or hosts), *["localhost"] * ("localhost" not in hosts)]
        # Hosts that all get one cluster from their group are still one cluster.
        return list({_settings(hostvars[host], host): host for host in clusters}.values()) or ["localhost"]


def _settings(variables: Any, host: str) -> str:
    try:
        return repr([(name, variables[name]) for name in sorted(variables) if name.startswith(_PREFIXES)])
    except AnsibleError:  # its own tasks will say so, and the other hosts go on
        return host
