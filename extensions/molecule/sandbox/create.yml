---
- name: Start the sandbox
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run it in the background
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.sandbox, --env-file, "{{ sandbox_env_file }}"]
        chdir: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}"
        creates: "{{ sandbox_env_file }}"
      async: 900
      poll: 0

    - name: Wait until it is ready
      ansible.builtin.wait_for:
        path: "{{ sandbox_env_file }}"
        timeout: 600
  vars_files:
    - vars/main.yml
