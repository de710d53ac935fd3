---
- name: Make one autoscaling pass
  hosts: "{{ lookup('nodefit.autoscaler.clusters', 'candidates') }}"
  gather_facts: false
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  pre_tasks:
    - name: Choose the clusters
      ansible.builtin.import_tasks: tasks/clusters_only.yml
  tasks:
    - name: Scale and report
      vars:
        pass_result: "{{ nodefit_scale_result | default({'failed': true}) }}"
      block:
        - name: Scale
          nodefit.autoscaler.scale:
          module_defaults:
            nodefit.autoscaler.scale: "{{ lookup('nodefit.autoscaler.module_options', 'scale') }}"
          register: nodefit_scale_result

        - name: Show the outcome
          ansible.builtin.debug:
            msg: >-
              {{ [('Dry run, so none of this happened: ' if ansible_check_mode else '') ~ pass_result.msg]
                 + pass_result.changes
                 + (['Cost an hour: $%.2f before, $%.2f after' | format(pass_result.cost.before, pass_result.cost.after)]
                    if pass_result.cost else [])
                 + pass_result.pending[:10] | map(attribute='workload')
                   | zip(pass_result.pending | map(attribute='reason')) | map('join', ' waits: ') | list }}
      always:
        - name: Hand the summary to AWX
          ansible.builtin.set_stats:
            data:
              nodefit: "{{ {inventory_hostname: figures | combine(pass_result.summary | default({}))} }}"
          vars:
            figures:
              msg: "{{ pass_result.msg | default('') }}"
              changed: "{{ pass_result is changed }}"
              failed: "{{ pass_result is failed }}"
              dry_run: "{{ ansible_check_mode or pass_result.shadow | default(false) }}"
              cost: "{{ pass_result.cost | default({}) }}"
