"""EKS as people usually set it up: a managed node group over three zones, add-ons, and a service mesh."""

from .workloads import IMAGE

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
# What Istio's injector adds to a pod. Its default proxy requests 100m and 128Mi.
_SIDECAR = {"name": "istio-proxy", "image": IMAGE, "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}}
_MESH_VOLUMES = ("workload-socket", "credential-socket", "workload-certs", "istio-data")


def scratch(*names):
    return [{"name": name, "emptyDir": {}} for name in names]


def apart(app, key=HOSTNAME):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}
    return {
        "podAntiAffinity": {
            "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": term}]
        }
    }


# Each has two replicas. The requests are the defaults of the EKS add-ons and of Istio's chart.
ADD_ONS = {
    "coredns": ("100m", "70Mi", {"namespace": "kube-system", "affinity": apart("coredns")}),
    "metrics-server": ("100m", "200Mi", {"namespace": "kube-system", "volumes": scratch("tmp")}),
    "ebs-csi-controller": (
        "60m",
        "240Mi",
        {"namespace": "kube-system", "volumes": scratch("socket-dir"), "affinity": apart("ebs-csi-controller")},
    ),
    "istiod": ("500m", "2Gi", {"namespace": "istio-system", "volumes": scratch("local-certs")}),
}


class UsualCluster:
    def add_usual_cluster(self, instance_type="m5.large", *, managed=True, **sizes):
        """The group `general` and its add-ons."""
        self.add_group("general", instance_type, zones="abc", managed=managed, **{"min": 2, "max": 20} | sizes)
        host_path = [{"name": "host", "hostPath": {"path": "/var/run"}}]
        for name, cpu in (("aws-node", "50m"), ("kube-proxy", "100m")):
            self.add_daemonset(name, cpu, None, priorityClassName="system-node-critical", volumes=host_path)
        self.add_add_ons()
        self.settle()

    def add_add_ons(self):
        for name, (cpu, memory, details) in ADD_ONS.items():
            self.add_deployment(name, 2, cpu, memory, **details)
        self.add_pdb("coredns", namespace="kube-system", maxUnavailable=1)
        self.add_pdb("istiod", namespace="istio-system", minAvailable=1)

    def add_meshed_deployment(self, name, replicas=1, cpu="100m", memory="128Mi", **pod_spec):
        """Its pods have Istio's sidecar, as a native one, and that sidecar's volumes."""
        mesh = {"initContainers": [_SIDECAR | {"restartPolicy": "Always"}], "volumes": scratch(*_MESH_VOLUMES)}
        return self.add_deployment(name, replicas, cpu, memory, **mesh, **pod_spec)
