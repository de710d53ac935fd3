minor_changes:
  - scale - a dry run works beside a live Cluster Autoscaler, and warns that it is there.
  - scale - the option ``shadow`` makes passes that keep their own timers, and change no node, pod or group.
  - scale - the option ``history_dir`` records each pass, in at most ``history_max_size``.
  - scale_schedule - the option ``history_claim`` keeps a CronJob's history on a volume.
    A shadow's CronJob gets no right to change nodes, pods or groups.
  - autoscaler_iam - the purpose ``shadow`` gives the identity of ``scale`` a policy that only reads.
  - doctor_info - reports shadow passes that fail or have stopped.
  - nodefit history - a new command, which says why a node went or a pod waited.
  - nodefit replay - a new command, which runs a recorded load under other options and compares a shadow with what happened.
