---
- name: Remove Cluster Autoscaler
  nodefit.autoscaler.cluster_autoscaler:
  register: cluster_autoscaler_applied

- name: Keep the result
  ansible.builtin.set_fact:
    cluster_autoscaler_result: "{{ cluster_autoscaler_applied }}"

- name: Remove the IAM role
  nodefit.autoscaler.autoscaler_iam:
    purpose: cluster_autoscaler
  when:
    - cluster_autoscaler_result.cloud_provider == 'aws'
    - _cluster_autoscaler_makes_iam | bool

- name: Remove the tags
  nodefit.autoscaler.asg_tags:
    groups: "{{ _cluster_autoscaler_groups }}"
  when:
    - cluster_autoscaler_result.cloud_provider == 'aws'
    - cluster_autoscaler_manage_tags | bool
    # Another autoscaler may find its groups by them.
    - cluster_autoscaler_result.others | length == 0
  register: cluster_autoscaler_tags_result
