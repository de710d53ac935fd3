"""Chooses the nodes to remove, or to replace with cheaper ones. Start at `scale_down.plan_scale_down`."""
