# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: module_options
short_description: Collect a nodefit module's options from variables
version_added: 0.1.0
author: The nodefit maintainers (@nodefit)
description:
  - Returns the options of a module of this collection that are set as variables, which is how its roles and playbooks
    pass every option on.
  - The option C(region) is read from the variable named by O(prefix) and C(region), or else from C(nodefit_region).
options:
  _terms:
    description: Short name of the module.
    type: list
    elements: str
    required: true
  prefix:
    description: Start of the variables that win over those that start with C(nodefit_).
    type: str
    default: nodefit_
"""

EXAMPLES = r"""
- name: Show the options that the scale playbook would use
  ansible.builtin.debug:
    msg: "{{ lookup('nodefit.autoscaler.module_options', 'scale') }}"
  vars:
    nodefit_scale_down_unneeded_time: 5m
"""

RETURN = r"""
_raw:
  description: The options that are set, by name.
  type: list
  elements: dict
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..module_utils._options.spec import options_of
from ..plugin_utils._registry import MODULES
from ..plugin_utils._render.terms import plain


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **settings: Any) -> list[dict[str, Any]]:
        self.set_options(direct=settings)
        # Before ansible-core 2.19, a date among the values would turn the whole mapping into text.
        return [plain(self._collect(term, variables)) for term in terms]

    def _collect(self, module: str, variables: dict[str, Any]) -> dict[str, Any]:
        if module not in MODULES:
            raise AnsibleLookupError(f"There is no module {module}. Use one of {', '.join(MODULES)}.")
        values = (
            (name, self._templar.template(variables[prefix + name]))
            for prefix in ("nodefit_", self.get_option("prefix"))
            for name in options_of(MODULES[module])
            if prefix + name in variables
        )
        return {name: value for name, value in values if value not in (None, "")}
