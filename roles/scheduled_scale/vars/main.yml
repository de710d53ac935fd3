---
_scheduled_scale_options: >-
  {{ lookup('nodefit.autoscaler.module_options', 'scale_schedule', prefix='scheduled_scale_') }}
_scheduled_scale_iam_options: >-
  {{ lookup('nodefit.autoscaler.module_options', 'autoscaler_iam', prefix='scheduled_scale_') }}
_scheduled_scale_pass: >-
  {{ lookup('nodefit.autoscaler.module_options', 'scale', prefix='scheduled_scale_')
     | combine(_scheduled_scale_options.scale | default({})) }}
_scheduled_scale_makes_iam: >-
  {{ lookup('nodefit.autoscaler.module_options', 'role', prefix='scheduled_scale_').manage_iam }}
_scheduled_scale_arguments: >-
  {{ {'schedule_name': scheduled_scale_default_name | default(none)}
     | combine(_scheduled_scale_options, {'scale': _scheduled_scale_pass},
               {'_role': {'iam': _scheduled_scale_iam_options if _scheduled_scale_makes_iam | bool else none}}) }}
