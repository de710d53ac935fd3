---
_cluster_autoscaler_options: >-
  {{ lookup('nodefit.autoscaler.module_options', 'cluster_autoscaler', prefix='cluster_autoscaler_') }}
_cluster_autoscaler_tag_options: >-
  {{ lookup('nodefit.autoscaler.module_options', 'asg_tags', prefix='cluster_autoscaler_') }}
_cluster_autoscaler_iam_options: >-
  {{ lookup('nodefit.autoscaler.module_options', 'autoscaler_iam', prefix='cluster_autoscaler_') }}

_cluster_autoscaler_on_aws: "{{ _cluster_autoscaler_options.cloud_provider | default('aws') | trim | lower == 'aws' }}"
_cluster_autoscaler_makes_iam: >-
  {{ _cluster_autoscaler_on_aws | bool and cluster_autoscaler_manage_iam | bool
     and 'role_arn' not in _cluster_autoscaler_options and 'credentials_secret' not in _cluster_autoscaler_options }}
_cluster_autoscaler_groups: >-
  {{ _cluster_autoscaler_tag_options.groups
     | default(_cluster_autoscaler_options.node_groups | default([]) | map(attribute='name') | list) }}
