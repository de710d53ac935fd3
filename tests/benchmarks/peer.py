"""Runs a Cluster Autoscaler binary against the sandbox."""

import contextlib
import os
import re
import subprocess
import time
from pathlib import Path

from .measure import Measure


@contextlib.contextmanager
def cluster_autoscaler(box, path, flags, env=None):
    config = box.folder / "endpoints.ini"
    config.write_text(
        "".join(
            f'[ServiceOverride "{service}"]\nService={service}\nRegion={box.region}\n'
            f"URL={box.env['AWS_ENDPOINT_URL']}\nSigningRegion={box.region}\n"
            for service in ("autoscaling", "ec2", "eks")
        )
    )
    usual = {
        "kubeconfig": box.kubeconfig,
        "cloud-provider": "aws",
        "cloud-config": config,
        "aws-use-static-instance-list": "true",
        "node-group-auto-discovery": f"asg:tag=k8s.io/cluster-autoscaler/{box.cluster_name}",
        "expander": "least-waste",
        "leader-elect": "false",
        "address": "127.0.0.1:0",
    }
    command = [path, *(f"--{name}={value}" for name, value in (usual | flags).items())]
    with box.spawn(command, env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def start_to_plan(box, path):
    """From a cold start until it asks AWS for nodes, which it has no right to, so the cluster stays as it is."""
    read_only = box.enforce({"Statement": [{"Effect": "Allow", "Action": ["*:Describe*"], "Resource": "*"}]})
    flags = {"scan-interval": "10ms", "write-status-configmap": "false"}
    box.calls.clear()
    started = time.perf_counter()
    with cluster_autoscaler(box, path, flags, read_only) as process:
        box.wait(lambda: any(call.name == "autoscaling:SetDesiredCapacity" for call in box.aws_calls), timeout=300)
        seconds, status = time.perf_counter() - started, Path(f"/proc/{process.pid}/status").read_text()
        ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    cpu_seconds = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return Measure(seconds, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024, cpu_seconds)
