---
major_changes:
  - scale - a purchase is judged by whether its pods got to run. What has failed is tried again with one node at a time, so
    pods have nodes within 20 minutes of a fix. The result and the status list it under ``retries``.
minor_changes:
  - scale - the new option ``replace_outdated_nodes`` replaces nodes whose launch template version is no longer their group's.
  - scale - an unfilled order that no pod needs is withdrawn. That takes the right ``autoscaling:SetInstanceProtection``. Run
    ``autoscaler_iam`` again to grant it. Without it, the order stays and a pass warns.
  - scale - the new metrics ``nodefit_nodes_wasted`` and ``nodefit_retries`` tell of failures.
bugfixes:
  - scale - an operator that puts a pod on each new node no longer causes purchases without end.
  - scale - while instances cannot join in one zone, pods get nodes in the others.
  - scale - pods with a strict spread over nodes no longer get a node each when one of their nodes goes. Their nodes can be
    drained, and the evicted pods then wait until that Node is deleted.
  - scale - the pods of an interrupted node move even if one of them cannot, and before any other removal.
  - scale - spot nodes that each get a rebalance recommendation are not replaced without end.
  - scale - a throttled launch into a zone is repeated with its token. Only a capacity error in its answer means a full zone.
  - scale - launches into several zones never leave AZRebalance a reason to kill a node.
  - scale - groups with ``reservations-then-balanced`` or ``balanced-only`` get nodes in the zones that have capacity.
  - scale - unfilled orders count towards the cluster's limits.
  - scale - when a group is deleted, its pods get another at once.
  - scale - an extended resource that a tag promises may come up to three minutes late, as labels may.
  - scale - nodes are given back if the scheduler does not bind the pods that they were bought for.
  - scale - pods get no node if their predecessors will have ended within a minute.
  - scale - an expendable pod under a PodDisruptionBudget needs room elsewhere. Its drain would fail halfway, again and again.
  - scale - a group whose new node once lacked a resource is tried again.
  - scale - a group that is edited between a plan and its purchase is not enlarged by that plan.
  - scale - a drain that uses up a budget no longer resets the timers of the other nodes under that budget.
  - scale - nodes that are booting do not count towards ``max_total_unready_percentage``.
breaking_changes:
  - scale - the state and snapshots now have format 2. Those of format 1 are migrated as they are read, also in the middle of
    a purchase or a drain. Schedules that share a namespace must be upgraded together, since an earlier release refuses
    format 2. To go back to one, let it run unpaused until no node is draining and no order has been withdrawn for five minutes.
    Then stop the schedule, wait two minutes, delete the ConfigMaps ``nodefit-state`` and ``nodefit-shadow-state``, and start the
    earlier release. Its timers start again. It cannot open new snapshots, or replay new history files.
