"""The playbooks as AWX runs them, and over several clusters."""

import json
import os
import sys
from pathlib import Path

import pytest
import yaml

from tests.sandbox import Sandbox

WHO = """
- hosts: "{{ lookup('nodefit.autoscaler.clusters', 'candidates') }}"
  gather_facts: false
  tasks: [import_tasks: PLAYBOOKS/tasks/clusters_only.yml, debug: {msg: here}]
"""
ARN = "arn:aws:eks:eu-west-1:111122223333:cluster/a"
MIXED = {
    ARN: {"nodefit_context": "a"},
    "b": {"nodefit_cluster_name": "b"},
    "c": {"nodefit_kubeconfig": "{{ nil }}"},
    "web": {},
}
UNRELATED = {"web1": {}, "web2": {}}


def inventory(folder, hosts, **variables):
    path = folder / "inventory.yml"
    path.write_text(yaml.safe_dump({"all": {"hosts": hosts, "vars": variables}}))
    return path


@pytest.mark.parametrize(
    ("hosts", "shared", "flags", "chosen"),
    [
        (MIXED, {}, [], {ARN, "b", "c"}),
        (MIXED, {}, ["--limit", "b,web"], {"b"}),
        (MIXED, {}, ["-e", "nodefit_cluster_name=b"], {"b"}),
        (MIXED, {}, ["-e", "nodefit_cluster_name=x", "--limit", "c"], {"c"}),
        (UNRELATED, {}, ["-e", "nodefit_cluster_name=x"], {"localhost"}),
        (UNRELATED, {"nodefit_cluster_name": "x"}, [], {"web1"}),
        (UNRELATED, {}, [], {"localhost"}),
    ],
)
def test_each_cluster_gets_one_run(sandbox, tmp_path, hosts, shared, flags, chosen):
    (tmp_path / "who.yml").write_text(WHO.replace("PLAYBOOKS", str(Path(__file__).parents[3] / "playbooks")))
    played = sandbox.playbook(tmp_path / "who.yml", "-i", inventory(tmp_path, hosts, **shared), *flags)
    assert set(played.recaps) == chosen, played.output


def test_a_job_needs_only_what_awx_injects_and_leaves_its_summary(box, tmp_path):
    box.add_group("workers", desired=1)
    box.add_deployment("web", replicas=2, cpu="1500m")
    box.settle()
    (tmp_path / "project").mkdir()
    (tmp_path / "project/scale.yml").write_text("- ansible.builtin.import_playbook: nodefit.autoscaler.scale\n")
    # ansible-runner looks for ansible-playbook on PATH, but the Python beside it must not be found there.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ansible-playbook").symlink_to(Path(sys.executable).with_name("ansible-playbook"))
    env = dict.fromkeys(("KUBECONFIG", "AWS_REGION", "AWS_DEFAULT_REGION")) | {
        "PATH": f"{tmp_path / 'bin'}:{os.defpath}",
        "HOME": tmp_path,
        "K8S_AUTH_HOST": box.server_url,
        "K8S_AUTH_API_KEY": box.kube.token,
        "K8S_AUTH_VERIFY_SSL": "True",
        "K8S_AUTH_SSL_CA_CERT": box.ca_cert,
    }
    hosts = inventory(tmp_path, {"localhost": {"ansible_connection": "local"}})
    runner = [Path(sys.executable).with_name("ansible-runner"), "run", tmp_path, "--inventory", hosts, "--json"]

    job = box.run([*runner, "--playbook", "scale.yml", "--cmdline", "-e nodefit_cluster_name=sandbox"], env)

    assert job.returncode == 0, job.output
    assert box.sizes() == {"workers": 2}
    assert "buy 1 node in workers" in job.stdout
    assert box.kube.token not in job.output
    summary = json.loads(job.stdout.splitlines()[-1])["event_data"]["artifact_data"]["nodefit"]["localhost"]
    assert (summary["nodes_bought"], summary["failed"], summary["msg"]) == (1, False, "1 node added.")


def test_every_playbook_serves_three_versions_past_a_broken_cluster(box, tmp_path):
    with (
        Sandbox("1.17", cluster_name="old", api_only=True) as old,
        Sandbox("1.34", cluster_name="new", api_only=True) as new,
    ):
        fleet = {"sandbox": box, "old": old, "new": new}
        hosts = {"broken": {"nodefit_cluster_name": "broken", "nodefit_kubeconfig": "/nonexistent"}}
        for name, each in fleet.items():
            each.add_group("workers")
            hosts[name] = {
                "nodefit_cluster_name": name,
                "nodefit_kubeconfig": each.kubeconfig,
                "nodefit_endpoint_url": each.env["AWS_ENDPOINT_URL"],
            }
        file = inventory(tmp_path, hosts, cluster_autoscaler_manage_iam=False, cluster_autoscaler_manage_tags=False)

        def play(name, **variables):
            played = box.playbook(f"nodefit.autoscaler.{name}", "-i", file, **variables)
            failed = {host: bool(recap["failed"]) for host, recap in played.recaps.items()}
            assert failed == {"broken": True, **dict.fromkeys(fleet, False)}, played.output
            return played

        scaled = play("scale", nodefit_group_options=[{"name": "workers", "min_size": 1}])
        assert all(each.sizes() == {"workers": 1} for each in fleet.values())
        assert scaled.stdout.count("buy 1 node in workers") == 3

        assert "3 of the clusters answered. Their nodes cost $210 a month now" in play("savings").stdout
        play("doctor")
        play(
            "schedule",
            scheduled_scale_method="cronjob",
            scheduled_scale_image="nodefit:1",
            scheduled_scale_manage_iam=False,
        )
        for each, version in ((old, "v1beta1"), (box, "v1"), (new, "v1")):
            assert each.kube.find(f"/apis/batch/{version}/namespaces/kube-system/cronjobs/nodefit")

        deployment = "/apis/apps/v1/namespaces/kube-system/deployments/cluster-autoscaler"
        play("deploy", cluster_autoscaler_wait=False)
        for each in fleet.values():
            assert (
                f":v{each.version}." in each.kube.get(deployment)["spec"]["template"]["spec"]["containers"][0]["image"]
            )
        play("remove", cluster_autoscaler_wait=False)
        assert not any(each.kube.find(deployment) for each in fleet.values())
