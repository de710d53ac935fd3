---
_scheduled_scale_options: >-
  {{ lookup('nodefit.autoscaler.module_options', 'scale_schedule', prefix='scheduled_scale_') }}
_scheduled_scale_iam_options: >-
  {{ lookup('nodefit.autoscaler.module_options', 'autoscaler_iam', prefix='scheduled_scale_') }}
_scheduled_scale_pass: >-
  {{ lookup('nodefit.autoscaler.module_options', 'scale', prefix='scheduled_scale_')
     | combine(_scheduled_scale_options.scale | default({})) }}

_scheduled_scale_removes: "{{ _scheduled_scale_options.state | default('present') | trim | lower == 'absent' }}"
_scheduled_scale_makes_iam: >-
  {{ _scheduled_scale_options.method | default('') | trim | lower == 'cronjob'
     and lookup('nodefit.autoscaler.module_options', 'role', prefix='scheduled_scale_').manage_iam
     and 'role_arn' not in _scheduled_scale_options and 'credentials_secret' not in _scheduled_scale_options }}
