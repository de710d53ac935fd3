---
- name: Examine the autoscaler
  nodefit.autoscaler.doctor_info:
  module_defaults:
    nodefit.autoscaler.doctor_info: "{{ lookup('nodefit.autoscaler.module_options', 'doctor_info', prefix='doctor_') }}"
  register: doctor_result

- name: Report
  ansible.builtin.debug:
    msg:
      summary: "{{ doctor_result.msg }}"
      findings: "{{ doctor_result.findings }}"
      idle_nodes: "{{ doctor_result.idle_nodes }}"
      not_checked: "{{ doctor_result.not_checked }}"

- name: Fail if nothing could be checked
  ansible.builtin.fail:
    msg: "{{ doctor_result.not_checked | map(attribute='reason') | unique | join(' ') }}"
  when:
    - doctor_result.checked | length == 0
    - lookup('nodefit.autoscaler.module_options', 'role', prefix='doctor_').fail_on != 'never'

- name: Fail on grave findings
  ansible.builtin.fail:
    msg: "{{ __doctor_grave | map(attribute='summary') | join(' ') }}"
  when: __doctor_grave | length > 0
  vars:
    __doctor_severities:
      never: []
      critical: [critical]
      warning: [critical, warning]
      info: [critical, warning, info]
    __doctor_fail_on: "{{ lookup('nodefit.autoscaler.module_options', 'role', prefix='doctor_').fail_on }}"
    __doctor_grave: "{{ doctor_result.findings | selectattr('severity', 'in', __doctor_severities[__doctor_fail_on]) }}"
