"""Declares each option once, for the modules, roles, command and docs. Start at `spec.option` and `loading.load`."""
