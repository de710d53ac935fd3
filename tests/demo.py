"""Runs the real playbooks on the sandbox, and fails if a step does not hold."""

import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.table import Table

from tests.sandbox import Sandbox
from tests.sandbox.usual_cluster import ZONE

DEPLOYMENT = "/apis/apps/v1/namespaces/kube-system/deployments/cluster-autoscaler"
NO_TIMERS = {
    "nodefit_scale_down_unneeded_time": "0s",
    "nodefit_scale_down_delay_after_add": "0s",
    "nodefit_scale_down_step_percentage": 1,
}

console = Console(highlight=False, markup=False, soft_wrap=True)


def step(title):
    console.print()
    console.rule(title, align="left")


def expect(holds, claim):
    console.print(f"  {'ok' if holds else 'FAILED'}  {claim}", style="green" if holds else "bold red")
    if not holds:
        sys.exit(1)


def play(box, name, *, check=False, **variables):
    variables = {"nodefit_cluster_name": box.cluster_name, **variables}
    arguments = [f"nodefit.autoscaler.{name}", *["--check"] * check]
    arguments += [word for key, value in variables.items() for word in ("-e", f"{key}={value}")]
    console.print(f"$ ansible-playbook {' '.join(arguments)}", style="bold")
    done = box.playbook(*arguments)
    if done.returncode:
        console.print(done.output)
        expect(False, "the playbook succeeds")
    return done.recap["changed"]


def show_zones(box):
    table = Table("Zone", "Nodes", "Pods", box=None, padding=(0, 2))
    pods = [pod["spec"].get("nodeName") for pod in box.pods()]
    for zone in (box.region + letter for letter in "abc"):
        nodes = [instance.hostname for instance in box.instances() if instance.zone == zone]
        table.add_row(zone, str(len(nodes)), str(sum(node in nodes for node in pods)))
    console.print(table)


def show_savings(box):
    """Returns the number of nodes that the estimate ends with."""
    command = ["nodefit", "savings", "--cluster-name", box.cluster_name]
    page = Path(tempfile.mkdtemp(prefix="nodefit-")) / "savings.html"
    box.calls.clear()
    console.print(f"$ {' '.join(command)} --report {page}", style="bold")
    console.print(box.run([*command, "--report", str(page)]).output)
    expect(page.exists() and not box.writes, f"it only read the cluster. Open {page.as_uri()}")
    return box.run([*command, "--output", "json"]).json()["nodes"]["after"]


def deploy_and_remove(box):
    step("1. Deploy Cluster Autoscaler")
    expect(play(box, "deploy", check=True) and not box.writes, "check mode predicts changes, and writes nothing")
    play(box, "deploy")
    image = box.kube.get(DEPLOYMENT)["spec"]["template"]["spec"]["containers"][0]["image"]
    expect(f":v{box.version}." in image, f"Kubernetes {box.version} runs {image}")
    expect("k8s.io/cluster-autoscaler/enabled" in box.tags("general"), f"general has {len(box.tags('general'))} tags")
    roles = [role["RoleName"] for role in box.aws("iam").list_roles()["Roles"] if "autoscaler" in role["RoleName"]]
    expect(roles, f"the IAM role {', '.join(roles)} exists")
    expect(not play(box, "deploy"), "a second run changes nothing")

    step("2. Remove it")
    play(box, "remove")
    box.settle()
    expect(not box.kube.find(DEPLOYMENT), "the Deployment is gone")


def scale_up_and_down(box):
    step("3. A burst of pods, one of them tied to the zone that has no node")
    box.add_meshed_deployment("web", replicas=18, cpu="400m", memory="512Mi")
    box.settle()
    box.add_statefulset("db", cpu="200m", memory="1Gi", nodeSelector={ZONE: box.region + "c"})
    box.settle()
    expect(box.pending(), f"the scheduler finds no room for {len(box.pending())} pods")
    show_zones(box)

    step("4. A pass adds nodes")
    console.print(f"$ nodefit scale --cluster-name {box.cluster_name} --dry-run", style="bold")
    console.print(box.run(["nodefit", "scale", "--cluster-name", box.cluster_name, "--dry-run"]).output)
    expect(play(box, "scale"), "the group has grown")

    step("5. The real scheduler places the pods")
    box.settle()
    expect(not box.pending(), "every pod runs")
    show_zones(box)
    expect(not play(box, "scale"), "another pass changes nothing")

    step("6. The load falls. What would passes save?")
    box.scale_deployment("web", 2)
    box.settle()
    promised = show_savings(box)

    step("7. Passes with no timers give the nodes back")
    for _ in range(5):
        if len(box.nodes()) > 2:
            play(box, "scale", **NO_TIMERS)
            box.settle()
    show_zones(box)
    expect(len(box.nodes()) == 2 and not box.pending(), "the group is at its minimum, and every pod runs")
    expect(len(box.nodes()) == promised, f"the estimate of {promised} nodes has come true")
    expect(len({pod["spec"]["nodeName"] for pod in box.pods("coredns")}) == 2, "CoreDNS is still on two nodes")
    box.rebalance()
    expect(not box.casualties, "no pod died with its node, and AZRebalance has nothing to do")


def main():
    started = time.monotonic()
    console.print("Starting etcd, kube-apiserver, kube-scheduler, kube-controller-manager and a stand-in for AWS ...")
    with Sandbox() as box:
        box.add_usual_cluster()
        box.audit_kube()
        deploy_and_remove(box)
        scale_up_and_down(box)
    console.print(f"\nEvery step held, in {time.monotonic() - started:.0f} s.", style="bold green")


if __name__ == "__main__":
    main()
