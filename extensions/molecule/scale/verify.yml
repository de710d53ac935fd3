---
- name: Connect
  ansible.builtin.import_playbook: ../sandbox/connect.yml

- name: Check that the pods got nodes
  hosts: localhost
  gather_facts: false
  module_defaults:
    ansible.builtin.uri: "{{ sandbox_request }}"
  tasks:
    - name: Wait for all three to run
      ansible.builtin.uri:
        url: "{{ sandbox_api }}/api/v1/namespaces/default/pods?fieldSelector=status.phase=Running"
      register: pods
      until: pods.json['items'] | length == 3
      retries: 30
      delay: 1

    - name: Read the nodes of the only type that fits
      ansible.builtin.uri:
        url: "{{ sandbox_api }}/api/v1/nodes?labelSelector=node.kubernetes.io/instance-type=r5.xlarge"
      register: nodes

    - name: Expect one for each pod
      ansible.builtin.assert:
        that: nodes.json['items'] | length == 3
