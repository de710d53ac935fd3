---
minor_changes:
  - savings playbook - ``nodefit_report_dir`` writes a page for each cluster, through the new filter ``savings_page``.
  - >-
    ``nodefit savings``, the module ``savings_info`` and the playbook ``savings`` say what nodefit would save on a
    cluster, and what keeps nodes. They only read, and work beside Cluster Autoscaler.
  - render - ``savings_rbac`` and ``savings_policy`` give the read-only rights for that.
