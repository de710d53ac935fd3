---
- name: Point the playbooks that follow at the sandbox
  hosts: localhost
  gather_facts: false
  vars_files:
    - vars/main.yml
  vars:
    kubeconfig: "{{ lookup('file', sandbox_env.KUBECONFIG) | from_yaml }}"
  tasks:
    - name: Set the connection variables
      ansible.builtin.set_fact:
        nodefit_cluster_name: sandbox
        nodefit_kubeconfig: "{{ sandbox_env.KUBECONFIG }}"
        nodefit_endpoint_url: "{{ sandbox_env.AWS_ENDPOINT_URL }}"
        nodefit_region: "{{ sandbox_env.AWS_REGION }}"
        nodefit_access_key: "{{ sandbox_env.AWS_ACCESS_KEY_ID }}"
        nodefit_secret_key: "{{ sandbox_env.AWS_SECRET_ACCESS_KEY }}"
        sandbox_api: "{{ kubeconfig.clusters[0].cluster.server }}"
        sandbox_request:
          headers:
            Authorization: Bearer {{ kubeconfig.users[0].user.token }}
          validate_certs: false
          body_format: json
