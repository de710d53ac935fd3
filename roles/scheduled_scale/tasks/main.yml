---
# With IAM, both halves are rehearsed first, so that bad input changes nothing.
- name: Install or remove the schedule
  vars:
    _scheduled_scale_identity:
      identity: "{{ scheduled_scale_iam_plan.identity | default(none) }}"
      role_arn: "{{ scheduled_scale_iam_plan.role_arn | default(none) }}"
  module_defaults:
    nodefit.autoscaler.autoscaler_iam: >-
      {{ _scheduled_scale_iam_options
         | combine({'purpose': 'shadow' if _scheduled_scale_pass.shadow | default(false) | bool else 'scale'}) }}
    nodefit.autoscaler.scale_schedule: >-
      {{ {'schedule_name': scheduled_scale_default_name | default(none)}
         | combine(_scheduled_scale_options, {'scale': _scheduled_scale_pass},
                   _scheduled_scale_identity | dict2items | selectattr('value') | items2dict) }}
  block:
    - name: Plan the IAM role
      nodefit.autoscaler.autoscaler_iam:
      when: _scheduled_scale_makes_iam | bool
      check_mode: true
      diff: false
      changed_when: false
      register: scheduled_scale_iam_plan

    - name: Make the IAM role
      when:
        - scheduled_scale_iam_plan.changes | default([]) | length > 0
        - not _scheduled_scale_removes | bool
      block:
        - name: Plan the CronJob
          nodefit.autoscaler.scale_schedule:
          check_mode: true
          diff: false
          changed_when: false

        - name: Make the IAM role and its policy
          nodefit.autoscaler.autoscaler_iam:

    - name: Apply the schedule
      nodefit.autoscaler.scale_schedule:
      register: scheduled_scale_result

    - name: Remove the IAM role
      nodefit.autoscaler.autoscaler_iam:
      when:
        - scheduled_scale_iam_plan.changes | default([]) | length > 0
        - _scheduled_scale_removes | bool
