"""A sound install's manifests, and ways to change them."""

from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.render import RenderOptions
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._render.render_kinds import render

IMAGE = "registry.k8s.io/autoscaling/cluster-autoscaler"


def rendered(term="manifests", **options):
    usual = {"kubernetes_version": "1.31", "cluster_name": "sandbox", "region": "us-east-1"}
    return render(term, load(RenderOptions, usual | options))[0]


def of_kind(objects, kind):
    return next(each for each in objects if each["kind"] == kind)


def pod_spec(objects):
    return of_kind(objects, "Deployment")["spec"]["template"]["spec"]


def container(objects):
    return pod_spec(objects)["containers"][0]


def with_flags(*flags, without=()):
    def change(objects):
        kept = [word for word in container(objects)["command"] if not word.startswith(without)]
        container(objects)["command"] = [*kept, *flags]

    return change


def with_container(**fields):
    return lambda objects: container(objects).update(fields)


def with_pod(**fields):
    return lambda objects: pod_spec(objects).update(fields)


def with_env(**values):
    """None removes a variable."""

    def change(objects):
        kept = [each for each in container(objects).get("env", []) if each["name"] not in values]
        container(objects)["env"] = kept + [{"name": name, "value": value} for name, value in values.items() if value]

    return change


def with_host_certificates(objects):
    pod_spec(objects).setdefault("volumes", []).append({"name": "ssl", "hostPath": {"path": "/etc/ssl/certs/all.crt"}})
    container(objects).setdefault("volumeMounts", []).append({"name": "ssl", "mountPath": "/etc/ssl/certs/ca.crt"})


def without_resource(resource, kind="ClusterRole"):
    def change(objects):
        role = of_kind(objects, kind)
        rules = [
            rule | {"resources": [each for each in rule["resources"] if each != resource]} for rule in role["rules"]
        ]
        role["rules"] = [rule for rule in rules if rule["resources"]]

    return change


def problems(result):
    """The root causes that are more than information, by code."""
    return {each["code"]: each for each in result["findings"] if each["severity"] != "info"}


def text_of(finding):
    return " ".join((finding["summary"], *finding["evidence"], finding["fix"]))


def unchecked(result):
    return {each["check"] for each in result["not_checked"]}
