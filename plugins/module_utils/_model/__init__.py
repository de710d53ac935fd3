"""Plain data that the other packages share: pods, nodes, groups and the state. Start at `snapshot.Snapshot`."""
