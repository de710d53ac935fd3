---
- name: Say why the autoscaler is not working
  # Without an inventory, the one cluster is reached from here. With one, each host is a cluster.
  hosts: "{{ nodefit_hosts | default('all' if groups['all'] and nodefit_cluster_name is undefined else 'localhost') }}"
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - role: nodefit.autoscaler.doctor
