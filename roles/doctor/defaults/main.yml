---
# Generated from plugins/module_utils/_options by `make generate`.
doctor_fail_on: never
