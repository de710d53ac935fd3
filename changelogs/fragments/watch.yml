---
minor_changes:
  - scale - the option ``watch`` keeps a run going for that long. It asks for a node within seconds of a pod's creation,
    and leads pods to the nodes that were planned for them.
  - nodefit scale - ``--interval`` reacts to changes between its passes too. That needs the right to ``watch`` pods and nodes.
breaking_changes:
  - scale_schedule - a schedule now watches for its interval less 5 seconds. An installed one stays as it is until you run
    the playbook again. For a CronJob, build the image again first, since an older one does not know the option.
    Its service account gains the rights to watch pods and nodes and to patch ``pods/status``. To keep one pass for each
    run, set ``watch`` to ``0s``. The script ``run`` makes one pass with ``--once``.
