"""A model of kube-scheduler. `model` holds the nodes, `filters` says what fits, and `placement` places."""
