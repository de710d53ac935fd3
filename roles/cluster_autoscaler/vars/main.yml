---
_cluster_autoscaler_role:
  manage_tags: "{{ cluster_autoscaler_manage_tags | bool }}"
  manage_iam: "{{ cluster_autoscaler_manage_iam | bool }}"
  tags: "{{ lookup('nodefit.autoscaler.module_options', 'asg_tags', prefix='cluster_autoscaler_') }}"
  iam: "{{ lookup('nodefit.autoscaler.module_options', 'autoscaler_iam', prefix='cluster_autoscaler_') }}"
