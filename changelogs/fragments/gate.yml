---
bugfixes:
  - scale - a lagging read of AWS, a late request or a stopped run no longer lowers a group, or buys or terminates twice.
  - scale - the lock and the pause are checked before each eviction, termination and purchase.
  - scale - room is checked before each eviction. An evicted pod no longer preempts a Job or a protected pod of low priority.
  - scale - the members of a StatefulSet are evicted one at a time, even without a budget.
  - scale - a node that has worked is not taken for a failed launch when it is NotReady for a moment.
  - scale - the timers of NotReady nodes start again when an outage ends.
  - scale - a protected pod, or one with local data, keeps its node even after Kubernetes has marked it as deleted.
  - scale - during an EKS zonal shift no node is removed, and new nodes go to the other zones.
  - scale - a node stays while the scheduler is binding a pod to it.
breaking_changes:
  - scale - the step limit holds in any minute, and no longer for each pass. If you run single passes more often to drain
    faster, raise ``scale_down_step_percentage`` or ``scale_down_step_fixed`` instead.
