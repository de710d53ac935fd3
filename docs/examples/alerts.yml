---
groups:
  - name: nodefit
    rules:
      - alert: NodefitPassesStopped
        # The look back keeps it firing for a day after a loop's endpoint, or the text file, has gone.
        expr: >-
          time() - max by (cluster) (max_over_time(nodefit_last_pass_timestamp_seconds[1d]))
          > 1.8 * max by (cluster) (last_over_time(nodefit_expected_interval_seconds[1d]))
        labels: {severity: critical}
        annotations:
          summary: "No autoscaling pass has ended for {{ $labels.cluster }} in {{ $value | humanizeDuration }}."
      - alert: NodefitPassesFailing
        expr: max by (cluster) (nodefit_last_pass_success) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Passes for {{ $labels.cluster }} fail. The ConfigMap nodefit-status or their log says why."
      - alert: NodefitPodsGetNoNode
        expr: max by (cluster) (nodefit_pods_unplaceable + nodefit_pods_delayed) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pods in {{ $labels.cluster }} get no node. Their Events say why."
      - alert: NodefitPausedForLong
        expr: max by (cluster) (nodefit_paused) == 1
        for: 12h
        labels: {severity: warning}
        annotations:
          summary: "Scaling in {{ $labels.cluster }} has been paused for 12 hours."
