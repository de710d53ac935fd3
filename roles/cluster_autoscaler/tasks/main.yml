---
# One task, so that everything is planned before the first write, and a failed rollout can restore IAM too.
- name: Deploy or remove Cluster Autoscaler
  nodefit.autoscaler.cluster_autoscaler:
  module_defaults:
    nodefit.autoscaler.cluster_autoscaler: >-
      {{ lookup('nodefit.autoscaler.module_options', 'cluster_autoscaler', prefix='cluster_autoscaler_')
         | combine({'_role': _cluster_autoscaler_role}) }}
  register: cluster_autoscaler_result
