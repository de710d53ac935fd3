"""Estimates what passes would save, by making them on a copy of the cluster in memory. Start at `run.savings`."""
