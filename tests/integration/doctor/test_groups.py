import time
from datetime import timedelta

from tests.unit.doctor.installs import problems, text_of, with_env, with_flags

from .clinic import STORAGE_TAG, TEMPLATE, examine, expect, expect_health

CLUSTER_TAG = "k8s.io/cluster-autoscaler/sandbox"
EBS_ZONE = "topology.ebs.csi.aws.com/zone"


def test_groups_that_are_not_found(box, clinic):
    box.add_group("sisters", cluster="sandbox2")
    expect_health()
    clinic.tag("workers", {CLUSTER_TAG: None, f"{CLUSTER_TAG} ": "owned"})
    clinic.await_status()
    found = [each for each in examine()["findings"] if "workers" in each["summary"]]
    assert [(each["code"], f"'{CLUSTER_TAG} '" in text_of(each)) for each in found] == [("tag-near-miss", True)]
    clinic.tag("workers", {CLUSTER_TAG: "owned"})
    misspelt = f"--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabeld,{CLUSTER_TAG}"
    with clinic.changed(
        with_flags(misspelt, "--nodes=1:1:sytsem", without="--node-group"), with_env(AWS_REGION="eu-west-1")
    ):
        found = problems(examine())
        assert "enabeld" in text_of(found["tag-near-miss"])
        assert "AWS_REGION=us-east-1" in found["region-wrong"]["fix"]
        assert "Did you mean system?" in str(found["region-wrong"]["consequences"])


def test_a_groups_settings_and_tags(box, clinic):
    box.add_group("wide", zones="ab", tags=STORAGE_TAG)
    expect("az-rebalance", "suspend-processes --auto-scaling-group-name wide")
    clinic.autoscaling.suspend_processes(AutoScalingGroupName="wide", ScalingProcesses=["AZRebalance", "Launch"])
    expect("process-suspended", "--scaling-processes Launch")
    clinic.autoscaling.resume_processes(AutoScalingGroupName="wide", ScalingProcesses=["Launch"])

    box.add_group("ml", desired=1, labels={"team": "ml"}, taints=["gpu=yes:NoSchedule"], tags=STORAGE_TAG)
    expect("template-incomplete", f"{TEMPLATE}label/team=ml", f"{TEMPLATE}taint/gpu=yes:NoSchedule")
    clinic.tag("ml", {f"{TEMPLATE}label/team": "web", f"{TEMPLATE}taint/gpu": "yes:NoSchedule"})
    expect("tag-stale", "says web; the nodes have ml")
    clinic.tag("ml", {f"{TEMPLATE}label/team": "ml", f"{TEMPLATE}taint/spot": "NoSchedule"})
    expect("tag-malformed", "taint/spot", ":NoSchedule")
    clinic.tag("ml", {f"{TEMPLATE}taint/spot": None})
    expect_health()
    box.add_group("mixed", overrides=["m5.large", "m5.xlarge"], tags=STORAGE_TAG)
    expect("group-uneven", "m5.xlarge")


def test_what_an_empty_group_must_be_tagged_with(box, clinic):
    clinic.tag("workers", dict.fromkeys(STORAGE_TAG))
    assert [(each["code"], each["severity"]) for each in examine()["findings"]] == [("template-incomplete", "info")]
    box.add_deployment("build", cpu="1900m", requests={"ephemeral-storage": "5Gi"})
    box.settle()
    expect("template-incomplete", "resources/ephemeral-storage")
    clinic.tag("workers", STORAGE_TAG)

    box.add_group("gpu", "g4dn.xlarge", tags=STORAGE_TAG | {f"{TEMPLATE}label/{EBS_ZONE}": "us-east-1a"})
    gpu = {"nvidia.com/gpu": "1"}
    box.add_deployment("fit", container={"resources": {"requests": gpu, "limits": gpu}})
    box.settle()
    expect("template-incomplete", "resources/nvidia.com/gpu=1")
    clinic.tag("gpu", {f"{TEMPLATE}resources/nvidia.com/gpu": "1"})

    claim = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    zone = {"matchExpressions": [{"key": EBS_ZONE, "operator": "In", "values": ["us-east-1a"]}]}
    volume = claim | {"capacity": {"storage": "1Gi"}, "csi": {"driver": "ebs.csi.aws.com", "volumeHandle": "vol-1"}}
    volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [zone]}}
    box.kube.create("/api/v1/persistentvolumes", {"metadata": {"name": "data"}, "spec": volume})
    claim |= {"volumeName": "data", "resources": {"requests": {"storage": "1Gi"}}}
    bound = {"name": "data", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    box.kube.create("/api/v1/namespaces/default/persistentvolumeclaims", {"metadata": bound, "spec": claim})
    box.add_pod("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    expect("volume-zone", f"label/{EBS_ZONE}", "workers")
    clinic.tag("workers", {f"{TEMPLATE}label/{EBS_ZONE}": "us-east-1a"})
    expect_health()


def test_launches_that_fail_and_nodes_that_go_wrong(box, clinic):
    with box.fail_launches("workers", "There is no Spot capacity."):
        box.resize("workers", 1)
        clinic.await_status()
        expect("launch-failed", "no Spot capacity", leading_to=["group-backoff"])
    with box.hold_nodes("workers"):
        box.resize("workers", 2)
        clinic.await_status()
        expect_health()
        late = box.instances("workers")[-1]
        with box.cloud.changing():
            late.launched -= timedelta(minutes=20)
        expect("instances-unregistered", f"get-console-output --instance-id {late.id}")

    path = "/api/v1/nodes/stray"
    box.kube.create("/api/v1/nodes", {"metadata": {"name": "stray"}})
    expect("provider-id-missing", "stray", leading_to=["topology-labels-missing"])
    box.kube.patch(path, {"spec": {"providerID": "aws:///us-east-1a/i-0123456789abcdef0"}})
    expect("topology-labels-missing", "stray")
    box.kube.delete(path)

    def mark(seconds_ago):
        taint = {"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}
        taints = [taint | {"value": str(int(time.time()) - seconds_ago)}]
        box.kube.patch(f"/api/v1/nodes/{late.hostname}", {"spec": {"taints": taints}})

    mark(3600)
    expect("taint-leftover", f"kubectl taint node {late.hostname} ToBeDeletedByClusterAutoscaler-")
    mark(30)
    expect_health()


def test_pods_that_have_a_node_but_no_address(box, clinic):
    box.fail_pods("starved", "ImagePullBackOff")  # which keeps it pending on its node
    pod = box.add_pod("starved")["metadata"]
    box.settle()
    subject = {"kind": "Pod", **{key: pod[key] for key in ("namespace", "name", "uid")}}
    message = 'plugin type="aws-cni" failed (add): add cmd: failed to assign an IP address to container'
    event = {"metadata": {"name": "starved"}, "involvedObject": subject, "reason": "FailedCreatePodSandBox"}
    box.kube.create("/api/v1/namespaces/default/events", event | {"message": message})
    expect("addresses-exhausted", "default/starved")
    box.kube.delete("/api/v1/namespaces/default/pods/starved")
    box.settle()
    expect_health()


def test_why_pods_wait_and_idle_nodes_stay(box, clinic):
    box.add_deployment("huge", cpu="64")
    box.settle()
    expect("pod-pending", "default/Deployment/huge", "workers: ", "cpu")
    box.scale_deployment("huge", 0)
    box.add_deployment("web", replicas=4, cpu="1850m")
    box.resize("workers", 3)
    box.settle()
    expect("group-at-maximum", "--max-size 6", leading_to=["pods-waiting"])
    box.scale_deployment("web", 0)
    box.settle()

    node = box.instances("workers")[0].hostname
    box.add_deployment(
        "cache", nodeSelector={"kubernetes.io/hostname": node}, volumes=[{"name": "scratch", "emptyDir": {}}]
    )
    box.settle()
    expect("scale-down-blocked", node, "safe-to-evict-local-volumes=scratch")
    with clinic.changed(with_flags("--skip-nodes-with-local-storage=false")):
        clinic.await_status()
        expect_health()
        box.add_pdb("cache", minAvailable=1)
        box.settle()
        expect("scale-down-blocked", "budget default/cache")
        clinic.autoscaling.update_auto_scaling_group(AutoScalingGroupName="workers", MinSize=3)
    reasons = [each["code"] for each in examine()["idle_nodes"]]
    assert sorted(reasons) == ["local_storage", "minimum_size", "minimum_size", "unmanaged"]
