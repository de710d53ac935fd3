---
- name: Connect
  ansible.builtin.import_playbook: ../sandbox/connect.yml

- name: Deploy
  ansible.builtin.import_playbook: nodefit.autoscaler.deploy
