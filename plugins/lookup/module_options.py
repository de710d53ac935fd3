# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: module_options
short_description: Collect a nodefit module's options from variables
version_added: 0.1.0
author: The nodefit maintainers (@nodefit)
description:
  - Returns the options of a nodefit module that are set as variables. The roles and playbooks use it.
  - The option C(region) is read from the variable named by O(prefix) and C(region), or else from C(nodefit_region).
  - For a list or mapping option, text such as that from C(-e NAME=VALUE) is parsed.
  - A variable that is empty or C(omit) counts as unset.
  - A variable that starts with C(nodefit_) or the role's name must be an option or a task result.
options:
  _terms:
    description: Short name of the module, or V(role) for the own options of the role that O(prefix) names.
    type: list
    elements: str
    required: true
  prefix:
    description: Prefix of the variables that override those with the prefix C(nodefit_).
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

from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..module_utils._documents import plain
from ..module_utils._errors import NodefitError
from ..module_utils._options.loading import load
from ..module_utils._options.spec import options_of
from ..plugin_utils._registry import MODULES, ROLES
from ..plugin_utils._variables import COMMON_PREFIX, from_text, refuse_unknown, spellings, without_omitted


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **settings: Any) -> list[dict[str, Any]]:
        self.set_options(direct=settings)
        try:
            return [self._collect(term, variables) for term in terms]
        except NodefitError as error:
            raise AnsibleLookupError(str(error)) from None

    def _collect(self, term: str, variables: dict[str, Any]) -> dict[str, Any]:
        own_prefix = self.get_option("prefix")
        refuse_unknown(variables, own_prefix)
        if term == "role" and (role := ROLES.get(own_prefix.rstrip("_"))):
            return asdict(load(role.own, self._given(role.own, own_prefix, variables)))
        if term not in MODULES:
            raise NodefitError(f"There is no module {term}. Use one of {', '.join(MODULES)}.")
        return self._given(MODULES[term], COMMON_PREFIX, variables) | self._given(MODULES[term], own_prefix, variables)

    def _given(self, section: Any, prefix: str, variables: dict[str, Any]) -> dict[str, Any]:
        options = options_of(section)
        names = {variable: name for name in options for variable in spellings(prefix, name) if variable in variables}
        # From ansible-core 2.19, `omit` is an error unless it is in a container, which it then leaves.
        values = self._templar.template({variable: variables[variable] for variable in names})
        given: dict[str, Any] = {}
        # Before 2.19, a date among the values would turn the whole mapping into text.
        for variable, value in without_omitted(plain(values), variables.get("omit", object())).items():
            name = names[variable]
            if value not in (None, "") and given.setdefault(name, value) != value:
                raise NodefitError(f"The variables {' and '.join(spellings(prefix, name))} differ. Keep one.")
        return {name: from_text(options[name], value) for name, value in given.items()}
