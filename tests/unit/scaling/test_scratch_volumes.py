"""Which emptyDir volumes hold no data."""

from random import Random

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube import pods
from tests.unit.scaling.api import pod, read_pods, read_shape


def mounting(name, *volumes, image="example.test/app:1"):
    return {"name": name, "image": image, "volumeMounts": [{"name": each, "mountPath": f"/{each}"} for each in volumes]}


def local_volumes(*containers, inits=(), source="emptyDir", **fields):
    names = sorted({mount["name"] for each in (*containers, *inits) for mount in each["volumeMounts"]})
    volumes = [{"name": name, source: {}} for name in names]
    return read_shape(containers=containers, initContainers=inits, volumes=volumes, **fields).local_volumes


ISTIO = mounting("istio-proxy", "workload-socket", "credential-socket", "workload-certs", "istio-data", "istio-envoy")
ARGO_CD = "quay.io/argoproj/argocd:v3.0.0"
CSI_SIDECARS = ("csi-provisioner", "csi-attacher", "csi-snapshotter", "csi-resizer", "liveness-probe")
# The containers, and the init containers.
ADD_ONS = {
    "Istio": ([mounting("app"), ISTIO], [mounting("istio-init")]),
    "Istio as a native sidecar": ([mounting("app")], [ISTIO | {"restartPolicy": "Always"}]),
    "istiod": ([mounting("discovery", "local-certs", image="docker.io/istio/pilot:1.26.0")], []),
    "Linkerd": (
        [mounting("linkerd-proxy", "linkerd-identity-end-entity"), mounting("app")],
        [mounting("linkerd-init", "linkerd-proxy-init-xtables-lock")],
    ),
    "metrics-server": ([mounting("metrics-server", "tmp"), mounting("metrics-server-nanny")], []),
    "CoreDNS, by its image": ([mounting("dns", "tmp", image="mirror:5000/eks/coredns:v1.11@sha256:0a")], []),
    "EBS": ([mounting(name, "socket-dir") for name in ("ebs-plugin", "volumemodifier", *CSI_SIDECARS)], []),
    "EFS": ([mounting(name, "socket-dir") for name in ("efs-plugin", "csi-provisioner", "liveness-probe")], []),
    "another CSI driver": (
        [mounting("fsx-plugin", "socket-dir", image="aws-fsx-csi-driver:v1"), mounting("csi-resizer", "socket-dir")],
        [],
    ),
    "Argo CD": (
        [mounting("repo-server", "gpg-keyring", "tmp", "helm-working-dir", "plugins", image=ARGO_CD)],
        [mounting("copyutil", "var-files", image=ARGO_CD)],
    ),
    "the dashboard": (
        [mounting(name, "tmp-volume") for name in ("kubernetes-dashboard", "dashboard-metrics-scraper")],
        [],
    ),
}


@pytest.mark.parametrize("add_on", ADD_ONS)
def test_an_add_ons_empty_dirs_are_scratch_but_not_its_host_paths(add_on):
    containers, inits = ADD_ONS[add_on]
    assert not local_volumes(*containers, inits=inits)
    assert local_volumes(*containers, inits=inits, source="hostPath")


@pytest.mark.parametrize("seed", range(40))
def test_a_volume_holds_data_as_soon_as_any_other_container_mounts_it(seed):
    chance = Random(seed)
    containers, inits = map(list, ADD_ONS[chance.choice(list(ADD_ONS))])
    names = sorted({mount["name"] for each in containers + inits for mount in each["volumeMounts"]})
    shared = chance.sample(names, chance.randint(1, len(names)))
    among = chance.choice([containers, inits])
    among.insert(chance.randint(0, len(among)), mounting("other", *shared))
    assert set(local_volumes(*containers, inits=inits)) == set(shared)


@pytest.mark.parametrize(
    "sidecar", [mounting("metrics-server"), mounting("coredns", "tmp"), mounting("tools", image=ARGO_CD)]
)
def test_a_sidecar_does_not_make_the_applications_volume_scratch(sidecar):
    assert local_volumes(mounting("app", "tmp"), sidecar) == ("tmp",)
    assert local_volumes(mounting("app", "tmp"), inits=[sidecar]) == ("tmp",)


def test_a_label_or_a_registrys_folder_names_no_container():
    assert local_volumes(mounting("app", "tmp"), labels={"k8s-app": "metrics-server"}) == ("tmp",)
    assert local_volumes(mounting("app", "tmp", image="coredns/exporter:v1")) == ("tmp",)


def test_an_add_on_has_only_its_own_scratch_volumes():
    assert local_volumes(mounting("istio-proxy", "data", "istio-data", "tmp")) == ("data", "tmp")


def test_a_known_volume_that_nothing_mounts_is_scratch():
    assert read_shape(volumes=[{"name": name, "emptyDir": {}} for name in ("tmp", "data")]).local_volumes == ("data",)


def test_replicas_are_decoded_once_whatever_their_tokens_are_called(monkeypatch):
    def replica(token, *mounts):
        volumes = [{"name": "tmp", "emptyDir": {}}, {"name": token, "projected": {}}]
        containers = [mounting("app", token, *mounts), mounting("coredns", "tmp", token)]
        return pod(token, volumes=volumes, containers=containers, initContainers=[mounting("init", token)])

    decoded, class_of = [], pods.class_of
    monkeypatch.setattr(pods, "class_of", lambda *arguments: decoded.append(1) or class_of(*arguments))
    first, second, other = read_pods(
        replica("kube-api-access-b2c4d"), replica("kube-api-access-x7z9q"), replica("kube-api-access-m5n6p", "tmp")
    )
    assert first.pod_class is second.pod_class and len(decoded) == 2
    assert (first.pod_class.local_volumes, other.pod_class.local_volumes) == ((), ("tmp",))
