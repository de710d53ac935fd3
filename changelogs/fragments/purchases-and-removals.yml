---
breaking_changes:
  - scale - a pod that will finish by itself, such as a Job's, keeps its node. To evict it as before, annotate it
    ``cluster-autoscaler.kubernetes.io/safe-to-evict=true``, or turn off ``skip_nodes_with_jobs``.
  - scale - an empty ``--config`` file, or an empty ``--cluster-name`` or ``--groups`` with no other scope, is an error.
    To manage the worker nodes' groups, leave them out.
minor_changes:
  - scale - a pass lists Services and VolumeAttachments, and calls ``eks:DescribeCluster``. Run the playbook ``schedule``
    again to grant that. Until then a CronJob goes on working, and waits a minute for load balancers at each removal.
  - scale - the result has ``expected`` and ``failed_launches``, and the table names the evicted pods.
  - scale - the options ``load_balancer_wait``, ``volume_detach_wait`` and ``max_pass_time`` are new.
bugfixes:
  - scale - a purchase that did not help is no longer repeated in every pass.
  - scale - instances that never join and nodes that never become ready are terminated.
  - scale - a label or taint put on a node by hand is no longer taken for its group's.
  - scale - with another cluster's kubeconfig, empty groups get no node, or one try if nothing proves the mismatch.
  - scale - a drain keeps one replica of each workload ready, and leaves pods alone whose template has ``nodeName``.
  - scale - failed launches no longer count towards a group's minimum.
  - scale - load balancers drop a node, and its volumes detach, before it is terminated.
  - scale - a pod with a long grace period no longer holds up the removal of other nodes.
  - scale - a slow server can no longer keep a pass and its lock without end.
  - scale - schedules with different groups can share a namespace.
  - scale - zones stay balanced at equal cost when only some of their groups have nodes.
