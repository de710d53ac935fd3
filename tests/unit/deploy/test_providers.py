"""The forms are those that upstream's gce_url.go, gce_manager.go, azure_config.go and azure_autodiscovery.go read."""

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from tests.unit.deploy.test_render import AZURE, GCE, env, flags

DISCOVERY = "node-group-auto-discovery"
API = "https://www.googleapis.com/compute/v1"
ZONE = "projects/p/zones/europe-west1-b"


def group(name, max_size=5):
    return {"node_groups": [{"name": name, "min_size": 0, "max_size": max_size}]}


def test_a_prefix_is_looked_for_in_the_whole_region():
    assert flags(**GCE)["regional"] == ["true"]
    assert flags(cloud_provider="gce", extra_args={DISCOVERY: "mig:namePrefix=a,max=1"})["regional"] == ["true"]
    assert flags(**GCE, extra_args={"regional": False})["regional"] == ["false"]
    assert "regional" not in flags(**GCE, extra_args={"cloud-config": "/etc/gce.conf"}) | flags()


@pytest.mark.parametrize(
    "url",
    [
        f"{API}/{ZONE}/instanceGroups/pool",
        f"{API}/{ZONE}/instanceGroupManagers/pool",
        f"https://www.googleapis.com/compute/beta/{ZONE}/instanceGroupManagers/pool/",
        f"//compute.googleapis.com/{ZONE}/instanceGroupManagers/pool",
        f"{ZONE}/instanceGroupManagers/pool",
    ],
)
def test_each_form_of_an_instance_groups_url_becomes_the_one_that_is_read(url):
    wanted = [f"0:5:{API}/{ZONE}/instanceGroups/pool"]
    assert flags(cloud_provider="gce", **group(url))["nodes"] == wanted
    assert flags(cloud_provider="gce", extra_args={"nodes": f"0:5:{url}"})["nodes"] == wanted


def test_a_scale_sets_id_becomes_its_name():
    resource = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachineScaleSets/pool"
    assert flags(**AZURE, **group(resource))["nodes"] == ["0:5:pool"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (GCE | group(f"{API}/projects/p/regions/europe-west1/instanceGroupManagers/a"), "one for each zone"),
        (GCE | group("pool", max_size=0), "max of at least 1"),
        (GCE | group("*pool"), "not a regular expression"),
        (GCE | {"extra_args": {"nodes": "0:5:pool"}}, "instanceGroups/NAME"),
        (GCE | {"extra_args": {DISCOVERY: "mig:namePrefix=a"}}, "max=N"),
        (GCE | {"extra_args": {DISCOVERY: "mig:min=1,max=2"}}, "namePrefix=PREFIX"),
        (GCE | {"extra_args": {DISCOVERY: "mig:namePrefix=a,max=2,"}}, "namePrefix=PREFIX"),
        (GCE | {"extra_args": {DISCOVERY: "mig:namePrefix=a,min=10,max=9"}}, "min not above max"),
        (AZURE | {"extra_args": {DISCOVERY: "label:a=b,min=3,max=2"}}, "min not above max"),
        (AZURE | {"extra_args": {DISCOVERY: "label:a=b,min=few"}}, "whole numbers"),
    ],
)
def test_what_a_provider_would_refuse_at_start_is_refused(options, message):
    with pytest.raises(NodefitError, match=message):
        flags(**options)


@pytest.mark.parametrize("variable", ["ARM_CLIENT_SECRET", "ARM_CLIENT_CERT_PATH"])
def test_a_principals_credential_in_the_environment_is_not_overruled_by_managed_identity(variable):
    found = env(**AZURE, azure_tenant_id="t", azure_client_id="c", extra_env={variable: "x"})
    assert (found["ARM_CLIENT_ID"], "ARM_USE_MANAGED_IDENTITY_EXTENSION" in found) == ("c", False)


@pytest.mark.parametrize("settings", [{"credentials_secret": "azure"}, {"extra_args": {"cloud-config": "/azure.json"}}])
def test_the_vm_type_of_a_file_or_a_secret_stands(settings):
    assert "ARM_VM_TYPE" not in env(**AZURE, **settings)


def test_the_client_id_reaches_a_pod_with_an_existing_service_account():
    options = {"azure_identity": "workload_identity", "azure_client_id": "c", "create_service_account": False}
    assert env(**AZURE, **options)["ARM_CLIENT_ID"] == "c"
