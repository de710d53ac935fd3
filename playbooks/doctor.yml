---
- name: Say why the autoscaler is not working
  hosts: "{{ lookup('nodefit.autoscaler.clusters', 'candidates') }}"
  gather_facts: false
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  pre_tasks:
    - name: Choose the clusters
      ansible.builtin.import_tasks: tasks/clusters_only.yml
  roles:
    - role: nodefit.autoscaler.doctor
