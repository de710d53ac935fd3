---
# The identity and the install are rehearsed first, so bad input changes nothing, and a rerun ends with the tags.
- name: Refuse Auto Scaling groups on another cloud
  ansible.builtin.fail:
    msg: nodefit_groups names AWS Auto Scaling groups. On this cloud, set cluster_autoscaler_node_groups.
  when:
    - not _cluster_autoscaler_on_aws | bool
    - _cluster_autoscaler_tag_options.groups | default([]) | length > 0

- name: Plan the IAM role
  nodefit.autoscaler.autoscaler_iam:
    purpose: cluster_autoscaler
    groups: "{{ _cluster_autoscaler_groups }}"
  when: _cluster_autoscaler_makes_iam | bool
  check_mode: true
  diff: false
  changed_when: false
  register: cluster_autoscaler_iam_plan

- name: Deploy with that identity
  vars:
    _cluster_autoscaler_identity:
      identity: "{{ cluster_autoscaler_iam_plan.identity | default(none) }}"
      role_arn: "{{ cluster_autoscaler_iam_plan.role_arn | default(none) }}"
      region: "{{ cluster_autoscaler_iam_plan.region | default(none) }}"
  module_defaults:
    nodefit.autoscaler.cluster_autoscaler: >-
      {{ _cluster_autoscaler_options
         | combine(_cluster_autoscaler_identity | dict2items | selectattr('value') | items2dict) }}
  block:
    - name: Plan the install
      nodefit.autoscaler.cluster_autoscaler:
      check_mode: true
      diff: false
      changed_when: false
      register: cluster_autoscaler_plan

    - name: Tag the groups
      nodefit.autoscaler.asg_tags:
        region: "{{ cluster_autoscaler_plan.region }}"
        groups: "{{ _cluster_autoscaler_groups }}"
      when:
        - _cluster_autoscaler_on_aws | bool
        - cluster_autoscaler_manage_tags | bool
      register: cluster_autoscaler_tags_result

    - name: Make the IAM role
      nodefit.autoscaler.autoscaler_iam:
        purpose: cluster_autoscaler
        groups: "{{ _cluster_autoscaler_groups }}"
        kubernetes_version: "{{ cluster_autoscaler_plan.version }}"
      when:
        - _cluster_autoscaler_makes_iam | bool
        # The plan went by the cluster's minor, which a pinned image need not share.
        - cluster_autoscaler_iam_plan.changes | length > 0
          or cluster_autoscaler_plan.version.split('.')[1] != cluster_autoscaler_plan.kubernetes_version.split('.')[1]

    - name: Install Cluster Autoscaler
      nodefit.autoscaler.cluster_autoscaler:
      when: cluster_autoscaler_plan.changes | length > 0
        or (not cluster_autoscaler_plan.working and _cluster_autoscaler_options.wait | default(true) | bool)
      register: cluster_autoscaler_applied

- name: Keep the result
  ansible.builtin.set_fact:
    cluster_autoscaler_result: >-
      {{ cluster_autoscaler_plan if cluster_autoscaler_applied is skipped else cluster_autoscaler_applied }}
