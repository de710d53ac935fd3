cluster_name: sandbox
context: sandbox
max_nodes_total: 1
scale_down_unneeded_time: 5m
