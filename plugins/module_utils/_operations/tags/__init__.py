"""Puts Cluster Autoscaler's discovery and node-template tags on Auto Scaling groups. Start at `run.asg_tags`."""
