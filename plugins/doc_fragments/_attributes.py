from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
requirements:
  - Python 3.10 or later, with the packages in the collection's requirements.txt
attributes:
  check_mode:
    description: Predicts the change, and writes nothing.
    support: full
  diff_mode:
    description: Returns what differs before and after.
    support: full
"""
