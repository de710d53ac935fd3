---
- name: Connect
  ansible.builtin.import_playbook: ../sandbox/connect.yml

- name: Make pods that fit on no node
  hosts: localhost
  gather_facts: false
  module_defaults:
    ansible.builtin.uri: "{{ sandbox_request }}"
  tasks:
    - name: Create a ReplicaSet
      ansible.builtin.uri:
        url: "{{ sandbox_api }}/apis/apps/v1/namespaces/default/replicasets"
        method: POST
        status_code: 201
        body:
          metadata: {name: batch}
          spec:
            replicas: 3
            selector: {matchLabels: {app: batch}}
            template:
              metadata: {labels: {app: batch}}
              spec:
                containers:
                  - {name: main, image: example.com/batch, resources: {requests: {cpu: "3", memory: 20Gi}}}

    - name: Wait for the scheduler to give up on them
      ansible.builtin.uri:
        url: "{{ sandbox_api }}/api/v1/namespaces/default/pods"
        return_content: true
      register: pods
      until: pods.content.count('"Unschedulable"') == 3
      retries: 30
      delay: 1
