---
- name: Run autoscaling passes on a schedule
  hosts: "{{ lookup('nodefit.autoscaler.clusters', 'candidates') }}"
  gather_facts: false
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    # A fleet's clusters may share a name, and its hosts cannot.
    scheduled_scale_default_name: "{{ '' if inventory_hostname == 'localhost' else inventory_hostname }}"
  pre_tasks:
    - name: Choose the clusters
      ansible.builtin.import_tasks: tasks/clusters_only.yml
  roles:
    - role: nodefit.autoscaler.scheduled_scale
  post_tasks:
    - name: Show the outcome
      ansible.builtin.debug:
        msg: "{{ scheduled_scale_result.changes or scheduled_scale_result.msg }}"
