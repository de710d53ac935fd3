"""The part of Sandbox that makes and reads Kubernetes objects."""

from .node_lifecycle import set_ready

IMAGE = "example.test/app:1"


def pod_template(name, cpu, memory, *, labels=None, annotations=None, requests=None, container=None, **pod_spec):
    amounts = {key: str(value) for key, value in ({"cpu": cpu, "memory": memory} | (requests or {})).items() if value}
    # Extended resources must have a limit that equals the request.
    resources = {"requests": amounts, "limits": {key: value for key, value in amounts.items() if "/" in key}}
    return {
        "metadata": {"labels": {"app": name} | (labels or {}), "annotations": annotations or {}},
        "spec": {"containers": [{"name": "main", "image": IMAGE, "resources": resources} | (container or {})]}
        | pod_spec,
    }


class Workloads:
    def add_namespace(self, name, labels=None):
        found = self.kube.find(f"/api/v1/namespaces/{name}")
        return found or self.kube.create("/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})

    def add_deployment(self, name, replicas=1, cpu="100m", memory="128Mi", *, namespace="default", **pod_spec):
        template = pod_template(name, cpu, memory, **pod_spec)
        return self.add_controller("deployments", name, namespace, template, replicas=replicas)

    def add_statefulset(self, name, replicas=1, cpu="100m", memory="128Mi", *, namespace="default", **pod_spec):
        template = pod_template(name, cpu, memory, **pod_spec)
        spec = {"replicas": replicas, "serviceName": name, "podManagementPolicy": "Parallel"}
        return self.add_controller("statefulsets", name, namespace, template, **spec)

    def add_daemonset(self, name, cpu="100m", memory="128Mi", *, namespace="kube-system", **pod_spec):
        template = pod_template(name, cpu, memory, **({"tolerations": [{"operator": "Exists"}]} | pod_spec))
        return self.add_controller("daemonsets", name, namespace, template)

    def add_controller(self, plural, name, namespace, template, **spec):
        self.add_namespace(namespace)
        spec |= {"selector": {"matchLabels": {"app": template["metadata"]["labels"]["app"]}}, "template": template}
        body = {"metadata": {"name": name}, "spec": spec}
        return self.kube.create(f"/apis/apps/v1/namespaces/{namespace}/{plural}", body)

    def scale_deployment(self, name, replicas, namespace="default"):
        path = f"/apis/apps/v1/namespaces/{namespace}/deployments/{name}"
        return self.kube.patch(path, {"spec": {"replicas": replicas}})

    def add_pod(self, name, cpu="100m", memory="128Mi", *, namespace="default", **pod_spec):
        self.add_namespace(namespace)
        pod = pod_template(name, cpu, memory, **pod_spec)
        pod["metadata"]["name"] = name
        return self.kube.create(f"/api/v1/namespaces/{namespace}/pods", pod)

    def add_pdb(self, name, app=None, *, namespace="default", **spec):
        body = {"metadata": {"name": name}, "spec": {"selector": {"matchLabels": {"app": app or name}}} | spec}
        return self.kube.create(f"{self.policy_api}/namespaces/{namespace}/poddisruptionbudgets", body)

    @property
    def policy_api(self):
        return "/apis/policy/v1" if self.plane.minor >= 21 else "/apis/policy/v1beta1"

    def nodes(self, group=None):
        nodes = self.kube.items("/api/v1/nodes")
        if group is None:
            return nodes
        names = {instance.hostname for instance in self.instances(group)}
        return [node for node in nodes if node["metadata"]["name"] in names]

    def pods(self, app=None, *, namespace=None, node=None, phase=None):
        fields = {"metadata.namespace": namespace, "spec.nodeName": node, "status.phase": phase}
        selector = ",".join(f"{field}={value}" for field, value in fields.items() if value)
        return self.kube.items("/api/v1/pods", fieldSelector=selector, labelSelector=f"app={app}" if app else "")

    def pending(self):
        return [pod for pod in self.pods(phase="Pending") if "nodeName" not in pod["spec"]]

    def set_ready(self, node, ready):
        """Set a node's Ready condition, and the taints that follow from it."""
        set_ready(self.kube, node, ready)
