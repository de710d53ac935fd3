---
- name: Say why the autoscaler is not working
  hosts: "{{ lookup('nodefit.autoscaler.clusters') }}"
  gather_facts: false
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - role: nodefit.autoscaler.doctor
