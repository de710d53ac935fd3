# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: clusters
short_description: Choose the inventory hosts that stand for clusters
version_added: 0.1.0
author: The nodefit maintainers (@nodefit)
description:
  - Lets a playbook run on one cluster or on many. It takes two steps, because Ansible knows no host variables when it
    reads a play's C(hosts).
  - A host stands for a cluster if it has a variable that names one, such as C(nodefit_cluster_name),
    C(nodefit_kubeconfig) or C(nodefit_context). Without such a host, the play runs once, on C(localhost).
  - The extra variable C(nodefit_cluster_name) means one run, on the host of that name or else on C(localhost).
  - The extra variable C(nodefit_hosts) is a host pattern that overrides these rules.
options:
  _terms:
    description: V(candidates) gives a pattern for C(hosts). V(chosen) tells whether to run on the current host.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Work on each cluster
  hosts: "{{ lookup('nodefit.autoscaler.clusters', 'candidates') }}"
  connection: local
  tasks:
    - name: Leave out other hosts
      ansible.builtin.meta: end_host
      when: not lookup('nodefit.autoscaler.clusters', 'chosen')
"""

RETURN = r"""
_raw:
  description: The pattern, or a boolean.
  type: list
  elements: raw
"""

from typing import Any

from ansible.errors import AnsibleError, AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils._registry import ROLES

_PREFIXES = tuple(f"{name}_" for name in ("nodefit", *ROLES))
_NAMING = [
    prefix + name for prefix in _PREFIXES for name in ("cluster_name", "kubeconfig", "context", "host", "groups")
]


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **settings: Any) -> list[Any]:
        if terms == ["candidates"]:
            return [self._templar.template(variables.get("nodefit_hosts")) or _candidates(variables)]
        if terms == ["chosen"]:
            return ["nodefit_hosts" in variables or _is_chosen(variables)]
        raise AnsibleLookupError("The lookup clusters takes one term: candidates or chosen.")


def _candidates(variables: dict[str, Any]) -> str:
    listed, name = variables.get("groups", {}).get("all", ()), variables.get("nodefit_cluster_name")
    if listed and (name is None or variables.get("ansible_limit")):
        return "all,localhost"
    return str(name) if name in listed else "localhost"


def _is_chosen(variables: dict[str, Any]) -> bool:
    host, hosts, hostvars = variables["inventory_hostname"], variables["ansible_play_hosts_all"], variables["hostvars"]
    listed = variables["groups"]["all"]

    def is_cluster(each: str) -> bool:
        own = hostvars[each] if each in listed else {}
        return any(name in own for name in _NAMING)

    if not is_cluster(host):
        return host == ("localhost" if "localhost" in hosts else hosts[0]) and not any(map(is_cluster, hosts))
    # Hosts that get one cluster from their group are still one cluster.
    place = hosts.index(host)
    return place == 0 or not _are_alike(hostvars[hosts[place - 1]], hostvars[host])


def _are_alike(*hosts: Any) -> bool:
    try:
        one, other = ({name: own[name] for name in own if name.startswith(_PREFIXES)} for own in hosts)
        return one == other
    except AnsibleError:  # that host's own tasks will say so, and the others go on
        return False
