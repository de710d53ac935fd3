#!/usr/bin/python
# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: scale_schedule
short_description: Run autoscaling passes from cron, systemd, a CronJob or a Deployment
version_added: 0.1.0
author: The nodefit maintainers (@nodefit)
description:
  - Installs or removes a schedule that runs M(nodefit.autoscaler.scale) every minute. The passes need no Ansible.
  - Cron and systemd run on the task's host. Unless that is the controller, nodefit must be installed there with pip.
  - Nothing is installed if the kubeconfig and the groups belong to different clusters.
  - A removal stops the runs that are under way, and reopens the nodes that they drain.
  - A pod gets a service account with only the RBAC that a pass needs. The role C(scheduled_scale) adds IAM.
extends_documentation_fragment:
  - nodefit.autoscaler._scale_schedule
  - nodefit.autoscaler._kubernetes
  - nodefit.autoscaler._attributes
"""

EXAMPLES = r"""
- name: Scale the cluster every minute from this machine
  nodefit.autoscaler.scale_schedule:
    method: systemd
    scale:
      cluster_name: prod
      buffer_spare_nodes: 1
"""

RETURN = r"""
changes:
  description: One line for each change.
  returned: success
  type: list
  elements: str
script:
  description: The script that makes one pass as the schedule does. It takes flags, such as C(--dry-run).
  returned: with the methods V(cron) and V(systemd)
  type: str
  sample: /etc/nodefit/prod/run
listen:
  description: Where the service has its health and metrics.
  returned: with the method V(systemd)
  type: str
  sample: 127.0.0.1:24321
"""

from ..module_utils._module import run
from ..module_utils._operations.schedule.run import scale_schedule
from ..module_utils._options.schedule import ScheduleOptions


def main() -> None:
    run(ScheduleOptions, scale_schedule)


if __name__ == "__main__":
    main()
