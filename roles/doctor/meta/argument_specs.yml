---
# Generated from plugins/module_utils/_options by `make generate`.
argument_specs:
  main:
    short_description: Say why the autoscaler is not working
    options:
      nodefit_cluster_name:
        description: Name of the EKS cluster. Unset, it is taken from the groups' tags.
        type: str
      doctor_namespace:
        description: Namespace in which C(scale) keeps its state.
        type: str
        default: kube-system
      doctor_logs:
        description: Path of a log, a status or Events to diagnose in place of a cluster. For
          the command, C(-) is stdin.
        type: str
      doctor_manifests:
        description: Path of an install's manifests to review in place of a cluster. For the
          command, C(-) is stdin.
        type: str
      doctor_kubernetes_version:
        description: The Kubernetes version that C(manifests) are meant for.
        type: str
      doctor_fail_on:
        description: Fail the play on a finding of this severity or a graver one.
        type: str
        default: never
        choices:
          - critical
          - warning
          - info
          - never
