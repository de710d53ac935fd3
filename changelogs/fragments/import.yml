---
minor_changes:
  - >-
    ``nodefit import`` prints the variables that give the same Cluster Autoscaler as a live install, a Helm release, a
    values file or a manifest, and names what has no counterpart.
  - >-
    cluster_autoscaler - an empty list in ``extra_args`` leaves a flag out, ``extra_namespace_rules`` adds rules to the
    Role, and ``$patch: delete`` in ``patches`` removes a named item.
