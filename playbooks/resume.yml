---
- name: Resume the autoscaling passes
  hosts: "{{ lookup('nodefit.autoscaler.clusters', 'candidates') }}"
  gather_facts: false
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  pre_tasks:
    - name: Choose the clusters
      ansible.builtin.import_tasks: tasks/clusters_only.yml
  tasks:
    - name: Resume
      nodefit.autoscaler.pause:
        state: absent
      module_defaults:
        nodefit.autoscaler.pause: "{{ lookup('nodefit.autoscaler.module_options', 'pause') }}"
      register: nodefit_pause_result

    - name: Show the outcome
      ansible.builtin.debug:
        msg: "{{ nodefit_pause_result.changes + [nodefit_pause_result.msg] }}"
