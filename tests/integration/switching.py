"""A cluster under Cluster Autoscaler, and a stand-in for cron."""

import contextlib
import threading

import yaml

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from tests.integration.deploying import add_foreign_autoscaler
from tests.integration.scaling import make_pass

TAG = "k8s.io/cluster-autoscaler/"


def add_autoscaler(box, *flags, name="legacy-scaler", labels=None):
    """Returns its path, once it works."""
    has_groups = any(flag.startswith("--nodes") for flag in flags)
    discovery = [f"--node-group-auto-discovery=asg:tag={TAG}enabled,{TAG}{box.cluster_name}"] * (not has_groups)
    path = add_foreign_autoscaler(box, name, labels, flags=[*discovery, *flags])
    box.settle()
    box.wait(
        lambda: box.kube.find("/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status"), 20, "a status"
    )
    return path


def replicas(box, path):
    return box.kube.get(path)["spec"]["replicas"]


def traces(box):
    """All that bears nodefit's name in the cluster, but for Events."""
    kinds = ("/api/v1/configmaps", "/api/v1/secrets", "/api/v1/serviceaccounts", "/api/v1/pods")
    kinds += ("/apis/coordination.k8s.io/v1/leases", "/apis/rbac.authorization.k8s.io/v1/clusterroles")
    names = [
        each["metadata"]["name"] for kind in (*kinds, "/apis/apps/v1/deployments") for each in box.kube.items(kind)
    ]
    for node in box.nodes():
        names += [
            *map(str, node["metadata"]["labels"].items()),
            *(each["key"] for each in node["spec"].get("taints", ())),
        ]
    return sorted(name for name in names if "nodefit" in name)


@contextlib.contextmanager
def cron(box, folder):
    """Makes a pass with the installed options twice a second, while there is an entry."""
    stopped = threading.Event()

    def run():
        while not stopped.wait(0.5):
            with contextlib.suppress(NodefitError, StopIteration, OSError):
                next((folder / "cron_dir").glob("nodefit-*"))
                options = yaml.safe_load(next(folder.glob("config_dir/*/options.yml")).read_text())
                make_pass(box, **options | {"watch": "0s"})

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
