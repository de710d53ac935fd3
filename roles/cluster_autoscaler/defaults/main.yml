---
# Generated from plugins/module_utils/_options by `make generate`.
cluster_autoscaler_manage_tags: true
cluster_autoscaler_manage_iam: true
