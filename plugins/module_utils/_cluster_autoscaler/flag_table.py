"""Every flag of Cluster Autoscaler, by the span of releases that accept it (see `Version.within`) and by type.

A flag of type `list` or `gates` adds up when it is repeated; for the others the last value wins.
"""

from __future__ import annotations

FLAGS = {
    "1.17": {
        "bool": """
            add-dir-header alsologtostderr aws-use-static-instance-list balance-similar-node-groups
            ignore-daemonsets-utilization ignore-mirror-pods-utilization leader-elect logtostderr regional
            scale-down-enabled scale-up-from-zero skip-headers skip-log-headers skip-nodes-with-local-storage
            skip-nodes-with-system-pods write-status-configmap
        """,
        "duration": """
            leader-elect-lease-duration leader-elect-renew-deadline leader-elect-retry-period max-bulk-soft-taint-time
            max-failing-time max-inactivity max-node-provision-time new-pod-scale-up-delay node-deletion-delay-timeout
            scale-down-delay-after-add scale-down-delay-after-delete scale-down-delay-after-failure
            scale-down-unneeded-time scale-down-unready-time scan-interval unremovable-node-recheck-timeout
        """,
        "float": """
            max-total-unready-percentage scale-down-candidates-pool-ratio scale-down-gpu-utilization-threshold
            scale-down-utilization-threshold
        """,
        "int": """
            expendable-pods-priority-cutoff log-file-max-size max-bulk-soft-taint-count max-graceful-termination-sec
            max-nodes-total min-replica-count ok-total-unready-count scale-down-candidates-pool-min-count
            scale-down-non-empty-candidates-count v
        """,
        "list": "gpu-total ignore-taint node-group-auto-discovery nodes",
        "severity": "stderrthreshold",
        "text": """
            address cloud-config cloud-provider cloud-provider-gce-l7lb-src-cidrs cloud-provider-gce-lb-src-cidrs
            cluster-name cores-total estimator expander kubeconfig kubernetes leader-elect-resource-lock
            leader-elect-resource-name leader-elect-resource-namespace log-backtrace-at log-dir log-file memory-total
            namespace vmodule
        """,
    },
    "1.17..1.17": {"bool": "filter-out-schedulable-pods-uses-packing"},
    "1.17..1.32": {
        "bool": "node-autoprovisioning-enabled",
        "int": "max-autoprovisioned-node-group-count max-empty-bulk-delete",
    },
    "1.17.4,1.18.3,1.19.1": {"bool": "clusterapi-cloud-config-authoritative"},
    "1.18": {"bool": "profiling"},
    "1.19": {"list": "balancing-ignore-label"},
    "1.19.2,1.20.1": {"bool": "cordon-node-before-terminating"},
    "1.20": {"bool": "one-output"},
    "1.20.3,1.21.3,1.22.3": {"gates": "feature-gates"},
    "1.21": {
        "bool": "daemonset-eviction-for-empty-nodes",
        "int": "gce-concurrent-refreshes",
        "text": "status-config-map-name user-agent",
    },
    "1.21.3": {"bool": "daemonset-eviction-for-occupied-nodes emit-per-nodegroup-metrics"},
    "1.24": {
        "bool": "debugging-snapshot-enabled",
        "duration": "node-info-cache-expire-time",
        "text": "grpc-expander-cert grpc-expander-url",
    },
    "1.24.1": {"duration": "max-nodegroup-binpacking-duration", "int": "max-nodes-per-scaleup"},
    "1.25": {
        "bool": "record-duplicated-events",
        "duration": """
            initial-node-group-backoff-duration max-node-group-backoff-duration max-pod-eviction-time
            node-group-backoff-reset-timeout
        """,
        "int": "max-drain-parallelism max-scale-down-parallelism",
        "list": "balancing-label",
    },
    "1.25..1.32": {"bool": "gce-expander-ephemeral-storage-support"},
    "1.26": {
        "bool": "enforce-node-group-min-size",
        "duration": "node-delete-delay-after-taint node-deletion-batcher-interval scale-down-simulation-timeout",
    },
    "1.26..1.31": {"bool": "parallel-drain"},
    "1.26.5,1.27.4,1.28.1": {
        "bool": "log-json-split-stream",
        "duration": "log-flush-frequency",
        "quantity": "log-json-info-buffer-size",
        "text": "logging-format",
    },
    "1.27": {
        "bool": "force-ds scale-down-unready-enabled skip-nodes-with-custom-controller-pods",
        "duration": "gce-mig-instances-min-refresh-wait-time",
        "float": "kube-client-qps max-allocatable-difference-ratio max-free-difference-ratio memory-difference-ratio",
        "int": "kube-client-burst",
    },
    "1.28": {"bool": "parallel-scale-up", "text": "scheduler-config-file"},
    "1.29": {
        "bool": "dynamic-node-delete-delay-after-taint-enabled",
        "list": "bypassed-scheduler-names startup-taint status-taint",
        "text": "drain-priority-config kube-api-content-type",
    },
    "1.29.2": {"bool": "scale-down-delay-type-local"},
    "1.30": {"bool": "frequent-loops-enabled log-text-split-stream", "quantity": "log-text-info-buffer-size"},
    "1.30.1": {"bool": "enable-provisioning-requests"},
    "1.31": {
        "bool": "async-node-groups bulk-mig-instances-listing-enabled enable-proactive-scaleup",
        "duration": "max-binpacking-time",
        "int": "pod-injection-limit",
    },
    "1.31.5,1.32.3,1.33.1": {"bool": "force-delete-failed-nodes"},
    "1.32": {
        "bool": "check-capacity-batch-processing enable-dynamic-resource-allocation force-delete-unregistered-nodes",
        "duration": """
            check-capacity-provisioning-request-batch-timebox provisioning-request-initial-backoff-time
            provisioning-request-max-backoff-time
        """,
        "int": "check-capacity-provisioning-request-max-batch-size provisioning-request-max-backoff-cache-size",
    },
    "1.33": {
        "duration": "blocking-system-pod-distruption-timeout",
        "int": "cluster-snapshot-parallelism",
        "text": "check-capacity-processor-instance",
    },
    "1.34": {
        "bool": "capacity-buffer-controller-enabled capacity-buffer-pod-injection-enabled",
        "duration": "node-deletion-candidate-ttl",
    },
    "1.35": {
        "bool": """
            enable-csi-node-aware-scheduling max-node-skip-eval-time-tracker-enabled
            node-removal-latency-tracking-enabled scale-from-unschedulable
        """,
        "duration": "max-node-startup-time",
        "int": "predicate-parallelism",
        "list": "allowed-scheduler-names",
    },
    "1.36": {
        "bool": """
            capacity-buffer-pod-dry-run-enabled capacity-quotas-enabled fastpath-binpacking-enabled
            legacy-stderr-threshold-behavior salvo-scale-up scaleup-simulation-for-skipped-node-groups-enabled
        """,
        "duration": "max-startup-time salvo-scale-up-budget",
        "list": "startup-taint-prefix",
        "severity": "alsologtostderrthreshold",
    },
}

# The values that a flag takes, each with its span.
CHOICES = {
    "estimator": {"binpacking": "", "oldbinpacking": "..1.17"},
    "expander": {
        **dict.fromkeys(("least-waste", "most-pods", "price", "priority", "random"), ""),
        "grpc": "1.24",
        "least-nodes": "1.28.7,1.29.5,1.30.3",
    },
    "leader-elect-resource-lock": {
        "leases": "",
        **dict.fromkeys(("configmaps", "endpoints"), "..1.23"),
        **dict.fromkeys(("configmapsleases", "endpointsleases"), "..1.27"),
    },
    "logging-format": {"json": "", "text": ""},
}

# The defaults that other rules depend on.
DEFAULTS = {
    "address": ":8085",
    "capacity-buffer-pod-dry-run-enabled": "true",
    "cloud-provider": "gce",
    "leader-elect": "true",
    "leader-elect-lease-duration": "15s",
    "leader-elect-renew-deadline": "10s",
    "leader-elect-resource-lock": "leases",
    "leader-elect-resource-name": "cluster-autoscaler",
    "leader-elect-retry-period": "2s",
    "namespace": "kube-system",
    "scan-interval": "10s",
    "status-config-map-name": "cluster-autoscaler-status",
    "write-status-configmap": "true",
}
