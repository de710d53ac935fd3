"""Installs, upgrades, adopts or removes Cluster Autoscaler where the task runs. Start at `run.cluster_autoscaler`."""
