---
- name: Deploy or remove Cluster Autoscaler
  module_defaults:
    nodefit.autoscaler.asg_tags: "{{ _cluster_autoscaler_tag_options }}"
    nodefit.autoscaler.autoscaler_iam: "{{ _cluster_autoscaler_iam_options }}"
    nodefit.autoscaler.cluster_autoscaler: "{{ _cluster_autoscaler_options }}"
  block:
    - name: Refuse to go on without a cluster's name
      ansible.builtin.fail:
        msg: The cluster's name is required. Set nodefit_cluster_name, as with -e nodefit_cluster_name=prod.
      when: "'cluster_name' not in _cluster_autoscaler_options"

    - name: Deploy
      ansible.builtin.include_tasks: present.yml
      when: _cluster_autoscaler_options.state | default('present') | trim | lower != 'absent'

    - name: Remove
      ansible.builtin.include_tasks: absent.yml
      when: _cluster_autoscaler_options.state | default('present') | trim | lower == 'absent'
