---
minor_changes:
  - cluster_autoscaler - ``releases`` maps a minor of Kubernetes to a release, and so extends the table of versions.
breaking_changes:
  - >-
    cluster_autoscaler - a flag whose number or duration is out of range is refused, such as
    ``scale-down-utilization-threshold=50``. Correct the value that the error names.
  - >-
    cluster_autoscaler - on GCE, a prefix in ``node_groups`` finds groups in the whole region, not only in the pod's
    zone. To keep to one zone, put ``regional: false`` in ``extra_args``.
bugfixes:
  - >-
    cluster_autoscaler - a group may be named by the URL that gcloud prints, or by an Azure scale set's ID. A regional
    instance group, and discovery that the provider would refuse at start, are errors.
  - >-
    cluster_autoscaler - on Azure, a service principal's secret or certificate in ``extra_env`` is used, the VM type of a
    config file or ``credentials_secret`` stands, and ``azure_client_id`` reaches a pod with an existing service account.
