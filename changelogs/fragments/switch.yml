---
major_changes:
  - The playbooks ``switch`` and ``switch_back`` hand a cluster over from Cluster Autoscaler, with its settings, and back.
  - nodefit verify - tries each kind of call that passes depend on, on your own account.
minor_changes:
  - nodefit pause, nodefit resume - also as playbooks. ``removals_only`` lets the cluster grow, and ``resume`` clears the back-offs.
  - scale_schedule - the method ``deployment``. Runs from cron or a CronJob overlap, so there is no gap between them.
  - scale - ``heartbeat_url`` is called after each good run. The status and the metrics give the version.
  - scale - the doctor and the alerts report a dead scaler within two intervals. In AWX, set ``expected_interval``.
    Load the new ``alerts.yml`` only once passes are upgraded, since it uses two new metrics.
  - scale - a pod gets an Event when a node is on its way for it, and when it is evicted.
  - An EKS node group's name works wherever a group is named.
  - The doctor, ``savings`` and ``scale`` say so when Karpenter or EKS Auto Mode owns nodes, or when the cloud is not AWS.
breaking_changes:
  - A dry run, ``savings`` and the install of a schedule fail on a name in ``group_options`` or ``prices`` that matches nothing.
    Correct or remove it. A running schedule only warns, also when one of its ``groups`` has gone.
  - savings and shadow passes start from the live Cluster Autoscaler's flags. To start from nodefit's defaults, set ``inherited`` to ``{}``.
  - scale_schedule - the method ``systemd`` installs a service that watches for ever. Run the playbook again, which removes the timer.
    The service listens on a port of 127.0.0.1, which ``listen`` changes.
  - scale_schedule - it refuses to replace or remove another cluster's schedule, or to add a second that acts on the same groups.
    Give each cluster its own ``schedule_name``. Remove a schedule before you rename it, or move it between a machine and a pod.
  - nodefit scale - ``--interval`` with ``--watch 0s`` makes single passes. Leave ``--watch`` out to go on watching.
bugfixes:
  - scale_schedule - a removal stops the runs that are under way, and reopens the nodes that they drain.
  - scale - pods that wait for a node are never "Nothing to do". Those that failed launches delay are in the status and the alerts.
  - scale - a node that was drained is no longer said to have been empty.
  - scale - an eviction does not count on the room of a new node that an older pending pod is about to take.
  - scale - a zone whose nodes do not suit stays closed when its last node goes before another zone's has its pod.
  - scale - a trial node that boots slowly and fails no longer makes its pods wait for the whole back-off too.
  - scale - an order counts towards the limits until its withdrawal is answered.
  - The commands in messages have the region, the namespace, the context and the flags that they need.
