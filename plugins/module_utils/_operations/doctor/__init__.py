"""Reads a cluster, a log or manifests, and runs the checks of `_diagnosis`. Start at `run.doctor`."""
