#!/usr/bin/python
# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: pause
short_description: Pause or resume the autoscaling passes of a cluster
version_added: 0.1.0
author: The nodefit maintainers (@nodefit)
description:
  - Writes the ConfigMap C(nodefit-pause), and reopens the nodes that are being drained. It needs no AWS access.
  - With O(state=absent) it deletes that ConfigMap, and clears the back-offs.
extends_documentation_fragment:
  - nodefit.autoscaler._pause
  - nodefit.autoscaler._kubernetes
  - nodefit.autoscaler._attributes
"""

EXAMPLES = r"""
- name: Let the cluster grow, but remove nothing for two hours
  nodefit.autoscaler.pause:
    removals_only: true
    duration: 2h
    reason: an incident
"""

RETURN = r"""
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
"""

from ..module_utils._module import run
from ..module_utils._operations.pause.run import pause_or_resume
from ..module_utils._options.pause import PauseModuleOptions


def main() -> None:
    run(PauseModuleOptions, pause_or_resume)


if __name__ == "__main__":
    main()
