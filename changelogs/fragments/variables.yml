---
breaking_changes:
  - >-
    A variable that starts with ``nodefit_`` or with the running role's name, and sets no option, is now an error.
    Give variables of your own, such as ``cluster_autoscaler_enabled``, another prefix. Registered results may keep theirs.
minor_changes:
  - "``cluster_autoscaler_version`` chooses the release to deploy. It was ignored."
bugfixes:
  - A variable that is set to ``omit`` counts as unset.
  - The example execution environment starts from CentOS Stream 9, as AWX's own does. ansible-builder needs an RPM base.
