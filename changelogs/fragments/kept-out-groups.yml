---
breaking_changes:
  - >-
    asg_tags, deploy - if some of a cluster's groups have discovery tags, the others are no longer tagged, and are listed
    in ``left_out``. Give a new group the two tags where you define it, or name it in ``groups``. Check whether an
    earlier deploy tagged a group that you meant to keep out, and name it in ``exclude_groups``.
minor_changes:
  - asg_tags, deploy - add ``exclude_groups``.
bugfixes:
  - asg_tags - a discovery tag that was taken off a group stays off.
  - asg_tags, scale_schedule - change nothing when the kubeconfig leads to another cluster than that of the groups.
