"""Installs or removes what runs the passes, on a machine or in the cluster. Start at `run.scale_schedule`."""
