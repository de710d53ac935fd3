---
# Generated from plugins/module_utils/_options by `make generate`.
scheduled_scale_manage_iam: true
