#!/usr/bin/python
# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: verify
short_description: Try each kind of call that autoscaling passes depend on
version_added: 0.1.0
author: The nodefit maintainers (@nodefit)
description:
  - Adds a node, leads a pod to it, drains it and terminates it. It then does the same with a launch into a zone.
  - It evicts no other pod, and cleans up after a failure. Check mode says what it would do.
extends_documentation_fragment:
  - nodefit.autoscaler._verify
  - nodefit.autoscaler._scale
  - nodefit.autoscaler._kubernetes
  - nodefit.autoscaler._aws
  - nodefit.autoscaler._attributes
"""

EXAMPLES = r"""
- name: Try the account out
  nodefit.autoscaler.verify:
    cluster_name: prod
"""

RETURN = r"""
steps:
  description: Each step's C(name), C(seconds) and C(detail), and its
    C(outcome), which is C(held), C(failed) or C(skipped).
  returned: once the trial has begun
  type: list
  elements: dict
lines:
  description: The same, as text.
  returned: once the trial has begun
  type: list
  elements: str
lag:
  description: The seconds until a reading showed a C(purchase) and a C(termination).
  returned: once the trial has begun
  type: dict
"""

from ..module_utils._module import run
from ..module_utils._operations.verify.run import verify
from ..module_utils._options.verify import VerifyOptions


def main() -> None:
    run(VerifyOptions, verify)


if __name__ == "__main__":
    main()
