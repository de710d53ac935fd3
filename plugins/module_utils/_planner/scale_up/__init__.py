"""Finds a node for each pending pod, and adds the cheapest nodes for the rest. Start at `scale_up.plan_scale_up`."""
