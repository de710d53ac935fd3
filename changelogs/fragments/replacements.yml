---
bugfixes:
  - scale - a pod that was shrunk in place is moved only if its replacement fits, at the size in its controller's template.
    The same holds for a StatefulSet's pod whose template has grown.
  - scale - an ``emptyDir`` counts as an add-on's scratch volume only if no other container mounts it. A sidecar or a label
    with an add-on's name no longer puts an application's data at risk.
breaking_changes:
  - scale_schedule - the service account gains ``get`` and ``list`` on ``replicasets``, ``statefulsets``,
    ``replicationcontrollers`` and ``jobs``. Run the playbook again to update its role, or add those rights to a role of
    your own. Until then, a resized pod keeps its node as ``unmodelled``, and a StatefulSet's other pods are planned at
    their present size.
