---
- name: Connect
  ansible.builtin.import_playbook: ../sandbox/connect.yml

- name: Scale
  ansible.builtin.import_playbook: nodefit.autoscaler.scale
