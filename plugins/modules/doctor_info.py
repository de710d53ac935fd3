#!/usr/bin/python
# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: doctor_info
short_description: Say why a cluster's autoscaler is not working, and how to fix it
version_added: 0.1.0
author: The nodefit maintainers (@nodefit)
description:
  - Examines every Cluster Autoscaler in a cluster, whoever installed it, and scheduled passes of
    M(nodefit.autoscaler.scale). It only reads.
  - With O(logs) or O(manifests) it examines those files instead, and needs no cluster.
  - Findings never fail the task. The role C(nodefit.autoscaler.doctor) can fail a play on them.
extends_documentation_fragment:
  - nodefit.autoscaler._doctor_info
  - nodefit.autoscaler._kubernetes
  - nodefit.autoscaler._aws
  - nodefit.autoscaler._attributes
attributes:
  diff_mode:
    support: N/A
    details: It changes nothing.
"""

EXAMPLES = r"""
- name: Examine the cluster
  nodefit.autoscaler.doctor_info:
  register: report

- name: Find the cause in a saved log
  nodefit.autoscaler.doctor_info:
    logs: autoscaler.log

- name: Review manifests before they are applied
  nodefit.autoscaler.doctor_info:
    manifests: cluster-autoscaler.yaml
    kubernetes_version: "1.31"
"""

RETURN = r"""
msg:
  description: The report in one line.
  returned: always
  type: str
  sample: "Findings: 1 critical. Checks: 21 ran."
findings:
  description: Root causes, the gravest first.
  returned: success
  type: list
  elements: dict
  contains:
    code:
      description: A stable name, explained in the collection's docs/troubleshooting.md.
      type: str
      sample: rbac-missing
    severity:
      description: One of C(critical), C(warning) and C(info).
      type: str
    summary:
      description: The cause in one line.
      type: str
    evidence:
      description: What was seen, with secrets hidden.
      type: list
      elements: str
    fix:
      description: What to do about it.
      type: str
    consequences:
      description: The findings that this one explains, in the same form.
      type: list
      elements: dict
autoscalers:
  description: Each autoscaler's C(name), C(installer), C(image), C(version) and C(replicas). In a cluster, also whether
    it is C(working), and the C(groups) in its status.
  returned: success
  type: list
  elements: dict
idle_nodes:
  description: Each little-used node's C(name), with the C(code), C(reason) and C(remedy) for its staying.
  returned: success
  type: list
  elements: dict
checked:
  description: The checks that ran to their end.
  returned: success
  type: list
  elements: str
not_checked:
  description: Each C(check) that could not run, with the C(reason).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._module import run
from ..module_utils._operations.doctor.run import doctor
from ..module_utils._options.doctor import DoctorOptions


def main() -> None:
    run(DoctorOptions, doctor)


if __name__ == "__main__":
    main()
