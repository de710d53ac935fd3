---
- name: Switch from Cluster Autoscaler to nodefit
  hosts: "{{ lookup('nodefit.autoscaler.clusters', 'candidates') }}"
  gather_facts: false
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    scheduled_scale_default_name: "{{ '' if inventory_hostname == 'localhost' else inventory_hostname }}"
  # They take the schedule's variables.
  vars_files:
    - ../roles/scheduled_scale/vars/main.yml
  pre_tasks:
    - name: Choose the clusters
      ansible.builtin.import_tasks: tasks/clusters_only.yml
  tasks:
    - name: Switch
      nodefit.autoscaler.switch:
        state: present
      module_defaults:
        nodefit.autoscaler.switch: >-
          {{ lookup('nodefit.autoscaler.module_options', 'switch', prefix='scheduled_scale_')
             | combine(_scheduled_scale_arguments) }}
      register: nodefit_switch_result

    - name: Show the outcome
      ansible.builtin.debug:
        msg: >-
          {{ nodefit_switch_result.summary | default([]) + nodefit_switch_result.changes
             + nodefit_switch_result.trial | default([]) + [nodefit_switch_result.msg] }}
