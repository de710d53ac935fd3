"""Matches nodes to their groups, and works out which nodes are on their way and which launches have failed.

Start at `build.build_cluster_state`. Scale-up and scale-down then try their changes on its `ClusterState`.
"""
