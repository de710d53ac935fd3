---
minor_changes:
  - >-
    scale - a pod that needs one zone gets a node there, also in a group with several zones. Run ``autoscaler_iam`` or
    the ``schedule`` playbook again to grant ``autoscaling:LaunchInstances``. Without that right, it takes more nodes.
  - scale - a node that stays NotReady is replaced, also at its group's minimum. One unready node no longer stops scale-down.
  - scale - nodes are added ahead of a spot interruption, and ``max_node_age`` replaces old nodes.
  - scale - the replicas of a ``kube-system`` Deployment need no budget to be moved.
  - scale - a budget's ``unhealthyPodEvictionPolicy`` is honoured.
  - scale - ``group_options`` can set a group's timers and headroom.
  - scale - a scale-up delays removals only in the groups that could have run its pods.
  - scale - empty nodes are removed together, outside the step limit.
breaking_changes:
  - >-
    scale - neither a removal nor ``consolidate`` moves pods from on-demand to spot nodes. Set ``move_pods_to_spot`` to
    allow that.
  - >-
    scale - a removal keeps replicas apart if they prefer that, and moves no pod off a node that it prefers. Turn off
    ``honor_pod_preferences`` to ignore those preferences.
  - >-
    scale - the ``buffer_`` options no longer apply to GPU groups. Give such a group ``headroom`` in ``group_options``.
bugfixes:
  - scale - pods get nodes during an upgrade of an EKS node group or a kOps instance group, and its surge nodes stay.
