"""Tries each kind of call that passes depend on, with a node of its own. Start at `run.verify`."""
