"""Matches nodes to their groups, adds the nodes that are on their way, and keeps groups from repeating a failure.

Start at `build.build_cluster_state`. Scale-up and scale-down then try their changes on its `ClusterState`.
"""
