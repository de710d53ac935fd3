---
- name: Stop the sandbox
  hosts: localhost
  gather_facts: false
  vars_files:
    - vars/main.yml
  tasks:
    - name: Delete its file of variables, which stops it
      ansible.builtin.file:
        path: "{{ sandbox_env_file }}"
        state: absent
