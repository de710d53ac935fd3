# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: savings_page
short_description: Turn an estimate of savings into an HTML page
version_added: 0.1.0
author: The nodefit maintainers (@nodefit)
description:
  - Gives the self-contained page that C(nodefit savings --report) writes.
positional: cluster_name
options:
  _input:
    description: The result of M(nodefit.autoscaler.savings_info).
    type: dict
    required: true
  cluster_name:
    description: The name in the page's title.
    type: str
"""

EXAMPLES = r"""
- name: Write the page
  ansible.builtin.copy:
    dest: prod.html
    mode: "0644"
    content: "{{ estimate | nodefit.autoscaler.savings_page('prod') }}"
"""

RETURN = r"""
_value:
  description: The page.
  type: str
"""

from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._documents import plain
from ..plugin_utils._report.savings import render_savings


def savings_page(result: Any, cluster_name: str | None = None) -> str:
    result = plain(result)
    if not (isinstance(result, dict) and "blockers" in result):
        raise AnsibleFilterError("The input is not an estimate. Give it the result of a savings_info that succeeded.")
    return render_savings({"warnings": []} | result, cluster_name)  # Ansible drops an empty list of warnings


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"savings_page": savings_page}
