#!/usr/bin/python
# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: switch
short_description: Switch from Cluster Autoscaler to a nodefit schedule, or back
version_added: 0.1.0
author: The nodefit maintainers (@nodefit)
description:
  - Installs a schedule with Cluster Autoscaler's settings, scales that to zero, and runs M(nodefit.autoscaler.verify).
  - If a step fails, Cluster Autoscaler is started again. Check mode also lists what the first hour would evict.
  - With O(state=absent) it switches back, from what it has stored in the ConfigMap C(nodefit-switch).
extends_documentation_fragment:
  - nodefit.autoscaler._switch
  - nodefit.autoscaler._scale_schedule
  - nodefit.autoscaler._kubernetes
  - nodefit.autoscaler._attributes
"""

EXAMPLES = r"""
- name: Hand the cluster over to a service on this machine
  nodefit.autoscaler.switch:
    method: systemd
    scale:
      cluster_name: prod
"""

RETURN = r"""
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
autoscaler:
  description: Cluster Autoscaler's workload.
  returned: with O(state=present)
  type: str
inherited:
  description: The options that come from its settings.
  returned: with O(state=present)
  type: dict
left_out:
  description: A sentence for each setting that has no counterpart.
  returned: with O(state=present)
  type: list
  elements: str
evictions:
  description: What the first hour would evict, by C(workload),
    with C(count), some C(pods), C(stateful) and C(single).
  returned: in check mode
  type: list
  elements: dict
summary:
  description: All of that, as text.
  returned: with O(state=present)
  type: list
  elements: str
trial:
  description: One line for each step of the trial.
  returned: when it has run
  type: list
  elements: str
"""

from ..module_utils._module import run
from ..module_utils._operations.switch.run import switch_step
from ..module_utils._options.switch import SwitchOptions


def main() -> None:
    run(SwitchOptions, switch_step)


if __name__ == "__main__":
    main()
