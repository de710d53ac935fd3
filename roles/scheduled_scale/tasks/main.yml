---
- name: Install or remove the schedule
  nodefit.autoscaler.scale_schedule:
  module_defaults:
    nodefit.autoscaler.scale_schedule: "{{ _scheduled_scale_arguments }}"
  register: scheduled_scale_result
