"""A run that stays: it follows the cluster, and makes a pass whenever one is due. Start at `run.watch`."""
