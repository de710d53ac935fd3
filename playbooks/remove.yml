---
- name: Remove Cluster Autoscaler
  hosts: "{{ lookup('nodefit.autoscaler.clusters') }}"
  gather_facts: false
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - role: nodefit.autoscaler.cluster_autoscaler
      vars:
        cluster_autoscaler_state: absent
