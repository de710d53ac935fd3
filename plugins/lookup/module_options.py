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
  - Text, which is all that C(-e NAME=VALUE) gives, is read as a list or a mapping where the option is one.
  - A variable that has either prefix and is nearly an option's name is an error, unless that option is set too.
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

from ..module_utils._errors import NodefitError
from ..module_utils._options.spec import options_of
from ..plugin_utils._registry import MODULES
from ..plugin_utils._render.terms import plain
from ..plugin_utils._variables import COMMON_PREFIX, from_text, refuse_misspelt


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **settings: Any) -> list[dict[str, Any]]:
        self.set_options(direct=settings)
        try:
            return [self._collect(term, variables) for term in terms]
        except NodefitError as error:
            raise AnsibleLookupError(str(error)) from None

    def _collect(self, module: str, variables: dict[str, Any]) -> dict[str, Any]:
        if module not in MODULES:
            raise NodefitError(f"There is no module {module}. Use one of {', '.join(MODULES)}.")
        options, own_prefix = options_of(MODULES[module]), self.get_option("prefix")
        refuse_misspelt(variables, options, own_prefix)
        values = (
            (name, self._templar.template(variables[prefix + name]))
            for prefix in (COMMON_PREFIX, own_prefix)
            for name in options
            if prefix + name in variables
        )
        # Before ansible-core 2.19, a date among the values would turn the whole mapping into text.
        given = plain({name: value for name, value in values if value not in (None, "")})
        return {name: from_text(options[name], value) for name, value in given.items()}
