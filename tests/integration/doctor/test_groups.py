import time
from datetime import timedelta

from ansible_collections.nodefit.autoscaler.plugins.module_utils._diagnosis.codes.catalog import CODES
from tests.integration.pasting import paste
from tests.unit.doctor.installs import problems, text_of, with_env, with_flags

from .clinic import STORAGE_TAG, TEMPLATE, examine, expect, expect_health, fix_for_log

CLUSTER_TAG = "k8s.io/cluster-autoscaler/sandbox"
EBS_ZONE = "topology.ebs.csi.aws.com/zone"


def test_groups_that_are_not_found(box, clinic):
    box.add_group("sisters", cluster="sandbox2")
    expect_health()
    clinic.tag("workers", {CLUSTER_TAG: None, f"{CLUSTER_TAG} ": "owned"})
    clinic.await_status()
    found = [each for each in examine()["findings"] if "workers" in each["summary"]]
    assert [(each["code"], f"'{CLUSTER_TAG} '" in text_of(each)) for each in found] == [("tag-near-miss", True)]
    paste(box, found[0]["fix"], "aws autoscaling create-or-update-tags --tags")
    assert box.tags("workers")[CLUSTER_TAG] == "owned"
    misspelt = f"--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabeld,{CLUSTER_TAG}"
    with clinic.changed(
        with_flags(misspelt, "--nodes=1:1:sytsem", without="--node-group"), with_env(AWS_REGION="eu-west-1")
    ):
        found = problems(examine())
        assert "enabeld" in text_of(found["tag-near-miss"])
        assert "AWS_REGION=us-east-1" in found["region-wrong"]["fix"]
        assert "Did you mean system?" in str(found["region-wrong"]["consequences"])
        paste(box, found["region-wrong"]["fix"], "kubectl -n set env AWS_REGION=")
        assert "region-wrong" not in problems(examine())

    box.resize("sisters", 1)  # with a node in another cluster, it is no near miss
    box.resize("workers", 1)
    clinic.tag("workers", dict.fromkeys(box.tags("workers").keys() - STORAGE_TAG.keys()))
    fix = CODES["group-not-found"].fix
    assert "workers" in paste(box, fix, "aws autoscaling describe-auto-scaling-groups", region=box.region)
    fix = fix_for_log("no-groups", "I Regenerating instance to ASG map for ASGs: []")
    assert "None of the 3 groups" in paste(box, fix, "nodefit doctor", status=3)
    paste(box, expect("no-groups")["fix"], "create-or-update-tags")
    assert {"k8s.io/cluster-autoscaler/enabled", CLUSTER_TAG} <= box.tags("workers").keys()


def test_a_groups_settings_and_tags(box, clinic):
    box.add_group("wide", zones="ab", tags=STORAGE_TAG)
    fix = expect("az-rebalance")["fix"]
    paste(box, fix, "aws autoscaling suspend-processes --auto-scaling-group-name wide --scaling-processes AZRebalance")
    clinic.autoscaling.suspend_processes(AutoScalingGroupName="wide", ScalingProcesses=["Launch", "Terminate"])
    paste(box, expect("process-suspended")["fix"], "resume-processes --scaling-processes Launch Terminate")
    expect_health()
    clinic.autoscaling.suspend_processes(AutoScalingGroupName="wide", ScalingProcesses=["Launch"])
    resume = {"NAME": "wide", "PROCESS": "Launch", "region": box.region}
    paste(
        box,
        CODES["process-suspended"].fix,
        "aws autoscaling resume-processes --auto-scaling-group-name NAME --scaling-processes PROCESS",
        **resume,
    )

    box.add_group("ml", desired=1, labels={"team": "ml"}, taints=["gpu=yes:NoSchedule"], tags=STORAGE_TAG)
    found = expect("template-incomplete", f"{TEMPLATE}label/team=ml", f"{TEMPLATE}taint/gpu=yes:NoSchedule")
    paste(box, found["fix"], "create-or-update-tags")
    expect_health()
    clinic.tag("ml", {f"{TEMPLATE}label/team": "web"})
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
    paste(box, expect("template-incomplete", "resources/nvidia.com/gpu=1")["fix"], "create-or-update-tags")

    claim = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    zone = {"matchExpressions": [{"key": EBS_ZONE, "operator": "In", "values": ["us-east-1a"]}]}
    volume = claim | {"capacity": {"storage": "1Gi"}, "csi": {"driver": "ebs.csi.aws.com", "volumeHandle": "vol-1"}}
    volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [zone]}}
    box.kube.create("/api/v1/persistentvolumes", {"metadata": {"name": "data"}, "spec": volume})
    claim |= {"volumeName": "data", "resources": {"requests": {"storage": "1Gi"}}}
    bound = {"name": "data", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    box.kube.create("/api/v1/namespaces/default/persistentvolumeclaims", {"metadata": bound, "spec": claim})
    box.add_pod("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    paste(box, expect("volume-zone", f"label/{EBS_ZONE}", "workers")["fix"], "create-or-update-tags")
    expect_health()


def test_launches_that_fail_and_nodes_that_go_wrong(box, clinic):
    with box.fail_launches("workers", "There is no Spot capacity."):
        box.resize("workers", 1)
        clinic.await_status()
        found = expect("launch-failed", "no Spot capacity", leading_to=["group-backoff"])
        assert "no Spot capacity" in paste(box, found["fix"], "describe-scaling-activities")
        fix = fix_for_log("launch-failed", "W Instance group workers cannot provision any more nodes!")
        assert "no Spot capacity" in paste(box, fix, "describe-scaling-activities workers", region=box.region)
        assert "no Spot capacity" in paste(
            box,
            CODES["launch-failed"].fix,
            "aws autoscaling describe-scaling-activities --auto-scaling-group-name NAME",
            NAME="workers",
            region=box.region,
        )
        fix = found["consequences"][0]["fix"]
        assert "no Spot capacity" in paste(
            box, fix, "kubectl -n kube-system describe configmap cluster-autoscaler-status"
        )
    with box.hold_nodes("workers"):
        box.resize("workers", 2)
        clinic.await_status()
        expect_health()
        late = box.instances("workers")[-1]
        with box.cloud.changing():
            late.launched -= timedelta(minutes=20)
        boot = paste(box, expect("instances-unregistered", late.id)["fix"], "aws ec2 get-console-output --instance-id")
        assert late.hostname in boot
        fix = fix_for_log("instances-unregistered", "W Scale-up timed out for node group workers after 15m")
        assert late.id in paste(box, fix, "aws autoscaling describe-scaling-activities", region=box.region)
        assert late.hostname in paste(
            box, fix, "aws ec2 get-console-output --instance-id ID", ID=late.id, region=box.region
        )
        listed = paste(box, CODES["instances-unregistered"].fix, "kubectl get nodes")
        assert [each.hostname in listed for each in box.instances("workers")] == [True, False]

    path = "/api/v1/nodes/stray"
    box.kube.create("/api/v1/nodes", {"metadata": {"name": "stray"}})
    expect("provider-id-missing", "stray", leading_to=["topology-labels-missing"])
    box.kube.patch(path, {"spec": {"providerID": "aws:///us-east-1a/i-0123456789abcdef0"}})
    expect("topology-labels-missing", "stray")
    fix = fix_for_log("kube-aws-autoscaler-failed", "E Failed to autoscale\nKeyError: 'topology.kubernetes.io/zone'")
    assert [
        row.split()[0] for row in paste(box, fix, "kubectl get nodes -l '!topology.kubernetes.io/zone'").splitlines()
    ] == ["NAME", "stray"]
    box.kube.delete(path)

    def mark(seconds_ago):
        taint = {"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}
        taints = [taint | {"value": str(int(time.time()) - seconds_ago)}]
        box.kube.patch(f"/api/v1/nodes/{late.hostname}", {"spec": {"taints": taints}})

    mark(3600)
    paste(box, expect("taint-leftover", late.hostname)["fix"], "kubectl taint node -")
    expect_health()
    mark(3600)
    box.kube.patch(f"/api/v1/nodes/{late.hostname}", {"spec": {"unschedulable": True}})
    paste(
        box, CODES["taint-leftover"].fix, "kubectl taint node NAME ToBeDeletedByClusterAutoscaler-", NAME=late.hostname
    )
    paste(box, CODES["taint-leftover"].fix, "kubectl uncordon NAME", NAME=late.hostname)
    box.wait(lambda: not {"taints", "unschedulable"} & box.kube.get(f"/api/v1/nodes/{late.hostname}")["spec"].keys())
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
    found = expect("group-at-maximum", leading_to=["pods-waiting"])
    (waiting,) = (pod["metadata"]["name"] for pod in box.pending())
    fix = CODES["pods-waiting"].fix
    assert "Insufficient cpu" in paste(
        box, fix, "kubectl -n NAMESPACE describe pod POD", NAMESPACE="default", POD=waiting
    )
    paste(box, found["fix"], "aws autoscaling update-auto-scaling-group --max-size 6")
    expect_health()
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
        fix = fix_for_log(
            "scale-down-blocked", "I Node n1 cannot be removed: not enough pod disruption budget to move a/b"
        )
        rows = [row.split()[:5] for row in paste(box, fix, "kubectl get pdb -A").splitlines()]
        assert ["default", "cache", "1", "N/A", "0"] in rows
        clinic.autoscaling.update_auto_scaling_group(AutoScalingGroupName="workers", MinSize=3)
    reasons = [each["code"] for each in examine()["idle_nodes"]]
    assert sorted(reasons) == ["local_storage", "minimum_size", "minimum_size", "unmanaged"]
