---
minor_changes:
  - deploy - an unchanged deploy takes about half the time. The role is now one task, whose result also has ``tags``,
    ``iam`` and ``summary``.
  - deploy - ``--diff`` starts with a summary of image, flags, rights, groups and IAM, and then shows what changes as YAML.
  - cluster_autoscaler - takes the AWS connection options, and is in the action group ``aws``.
  - autoscaler_iam - ``node_selector`` tells whose role gets the policy with the identity ``node_role``.
  - deploy - ``adopt`` keeps the old install's settings, under your own variables, also on later runs. What cannot be
    carried over stops the run. ``drop_settings`` leaves settings behind.
breaking_changes:
  - deploy - an adopted install keeps its namespace, service account and AWS identity. To start from nodefit's defaults
    as before, set ``cluster_autoscaler_drop_settings=all``.
bugfixes:
  - deploy, remove, cluster_autoscaler, autoscaler_iam - nothing is written if the kubeconfig leads to another cluster
    than the one that owns the groups. The check needs ``autoscaling:DescribeAutoScalingGroups`` and
    ``eks:DescribeCluster``, and warns without them.
  - deploy - a failed rollout also restores the IAM policy, trust and Pod Identity association, and leaves the tags as
    they were.
  - deploy - a rollback gives each field back to its owner, so Helm and later deploys can change it.
  - deploy - ``helm uninstall`` after an adoption leaves the objects that the new install needs.
  - deploy - refuses to run beside an autoscaler outside the cluster, such as the built-in one of AKS.
  - deploy - the policy reaches groups that are discovered by other tags, and leaves the nodes' role when the pod no
    longer uses that role.
