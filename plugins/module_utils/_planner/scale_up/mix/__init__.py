"""Chooses the mix of new nodes, on arrays. Start at `search.best_layout`; `apply_layout` checks its result exactly."""
