"""The Grafana dashboard's queries, on a real Prometheus that scrapes a real loop."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest
import urllib3
import yaml

from tests.integration.examples import ROOT

VARIABLES = {"$cluster": "sandbox", "$__rate_interval": "5m", "$__range": "1d"}


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def ended(process):
    with process:
        try:
            yield
        finally:
            process.kill()


def start_prometheus(folder, address, target):
    job = {"job_name": "nodefit", "scrape_interval": "1s", "static_configs": [{"targets": [target]}]}
    (folder / "config.yml").write_text(yaml.safe_dump({"scrape_configs": [job]}))
    flags = ["--config.file=config.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    return subprocess.Popen(["prometheus", *flags], cwd=folder, stderr=subprocess.DEVNULL)


@pytest.mark.skipif(not shutil.which("prometheus"), reason="Prometheus is not installed")
def test_every_panel_has_data_and_shows_a_scale_up(box, tmp_path):
    address, target = free_address(), free_address()
    panels = json.loads((ROOT / "docs/examples/dashboard.json").read_text())["panels"]
    queries = {(panel["title"], each["legendFormat"]): each["expr"] for panel in panels for each in panel["targets"]}

    def values(*key):
        query = queries[key]
        for variable, value in VARIABLES.items():
            query = query.replace(variable, value)
        with suppress(urllib3.exceptions.HTTPError):
            reply = urllib3.request("GET", f"http://{address}/api/v1/query", fields={"query": query}, retries=False)
            assert reply.status in (200, 503), reply.data
            return [float(each["value"][1]) for each in reply.json()["data"]["result"]] if reply.status == 200 else []

    box.add_group("workers", min=1)
    loop = box.spawn(["nodefit", "scale", "--cluster-name", "sandbox", "--interval", "1", "--listen", target, "-q"])
    with ended(loop), ended(start_prometheus(tmp_path, address, target)):
        assert box.wait(lambda: values("Changes", "launches")) == [0]
        box.add_deployment("web", 3, cpu="1500m")
        box.wait(lambda: values("Size of each group", "{{group}}") == [3])
        assert values("Changes", "launches")[0] >= 2
        assert values("Time that pods waited", "")[0] > 0
        assert [key for key in queries if not values(*key)] == []
