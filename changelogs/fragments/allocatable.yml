bugfixes:
  - scale - the node of an empty group is predicted with its ``maxPodsExpression``, its hard eviction thresholds and its
    launch template's ``CpuOptions``. Pods could get a node that they did not fit.
  - scale - reservations from several NodeConfigs, or from a repeated kubelet flag, are merged key by key.
