---
- name: Leave out hosts that stand for no cluster
  ansible.builtin.meta: end_host
  when: not lookup('nodefit.autoscaler.clusters', 'chosen')
  tags: always
