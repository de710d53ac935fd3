"""The part of Sandbox that makes things go wrong, limits rights, and tells what was called."""

import json
import random
import secrets
from dataclasses import replace

from .faults import Fault
from .kubelet import Failure
from .node_lifecycle import mark_unreachable
from .proxy import start_proxy

NO_CAPACITY = (
    "We currently do not have sufficient capacity in the Availability Zone you requested. "
    "Our system will be working on provisioning additional capacity. Launching EC2 instance failed."
)


class Hold:
    """Lasts until `release()`, the end of its `with` block, or the next reset."""

    def __init__(self, release):
        self.release = release

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.release()


class Trouble:
    @property
    def calls(self):
        return self.faults.calls

    @property
    def aws_calls(self):
        return [call for call in self.calls if call.api == "aws"]

    @property
    def kube_calls(self):
        if self.server_url == self.kube.url:
            raise RuntimeError("Calls to Kubernetes are logged only after audit_kube().")
        return [call for call in self.calls if call.api == "kube"]

    @property
    def writes(self):
        return [call for call in self.calls if call.write]

    def audit_kube(self):
        """Send whoever reads the sandbox's kubeconfig from now on through the proxy."""
        if self._proxy is None:
            self._proxy = start_proxy(self.kube, self.plane.certificates, self.faults)
            self._cleanup.callback(self._proxy.close)
        return self._point_kubeconfig_at(self._proxy.url)

    def fault(self, effect, match="*", *, nth=1, times=1):
        return self.faults.add(Fault(effect, match, nth, times))

    def clear_faults(self):
        self.faults.clear()

    def token_for(self, namespace, service_account):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}/token"
        return self.kube.create(path, {"spec": {"expirationSeconds": 86400}})["status"]["token"]

    def kubeconfig_for(self, namespace, service_account):
        path = self.folder / f"{namespace}.{service_account}.kubeconfig"
        return str(self.plane.write_kubeconfig(path, self.server_url, self.token_for(namespace, service_account)))

    def enforce(self, policy):
        """Variables holding credentials that may do only what the IAM policy allows."""
        key = f"AKIA{secrets.token_hex(8).upper()}"
        self.cloud.policies[key] = json.loads(policy) if isinstance(policy, str) else policy
        return {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": self.env["AWS_SECRET_ACCESS_KEY"]}

    @property
    def delays(self):
        return self.cloud.delays

    def set_delays(self, **seconds):
        """Change some fields of `delays`, also for what is under way."""
        before = {name: getattr(self.delays, name) for name in seconds}
        self.cloud.set_delays(replace(self.delays, **seconds))
        return Hold(lambda: self.set_delays(**before))

    def fail_launches(self, group, message=NO_CAPACITY):
        def set_error(text):
            with self.cloud.changing() as region:
                region.group(group).launch_error = text
                region.reconcile(region.group(group))

        set_error(message)
        return Hold(lambda: set_error(""))

    def fail_zone(self, zone):
        """EC2 has no capacity there, so groups launch into their other zones."""

        def release():
            with self.cloud.changing() as region:
                region.full_zones.discard(self.region + zone)

        self.cloud.region().full_zones.add(self.region + zone)
        return Hold(release)

    def hold_instances(self, state):
        """Keep instances in the lifecycle state "Pending" or "Terminating"."""

        def release():
            with self.cloud.changing() as region:
                region.held.discard(state)
                for group in region.groups.values():
                    region.reconcile(group)

        self.cloud.region().held.add(state)
        return Hold(release)

    def hold_nodes(self, group=None):
        def release():
            self.joiner.holds.remove(group)
            self.cloud.on_change()

        self.joiner.holds.append(group)
        return Hold(release)

    def slow_boot(self, register=(1, 2), ready=(1, 2), seed=0):
        """Each new node draws its seconds until it registers, and from then until it is ready, from these ranges."""
        dice = random.Random(seed)
        self.joiner.boot_times = lambda: (dice.uniform(*register), dice.uniform(*ready))
        return Hold(lambda: setattr(self.joiner, "boot_times", None))

    def stop_kubelet(self, node):
        """The node becomes unreachable, though its instance runs."""

        def release():
            self.set_ready(node, True)
            self.kubelet.revive(node)

        self.kubelet.dead_nodes.add(node)
        mark_unreachable(self.kube, node)
        return Hold(release)

    def edit_new_nodes(self, edit):
        self.joiner.editors.append(edit)
        return Hold(lambda: self.joiner.editors.remove(edit))

    def startup_taint(self, key, effect="NoSchedule"):
        editing = self.edit_new_nodes(lambda node: node["spec"]["taints"].append({"key": key, "effect": effect}))

        def release():
            editing.release()
            for node in self.nodes():
                taints = [taint for taint in node["spec"].get("taints", []) if taint["key"] != key]
                self.kube.patch(f"/api/v1/nodes/{node['metadata']['name']}", {"spec": {"taints": taints}})

        return Hold(release)

    def rebalance(self):
        """Do now what AZRebalance would do after its delay."""
        with self.cloud.changing() as region:
            for group in region.groups.values():
                if group.replacement:
                    group.replacement.launched_since = None
                    region.reconcile(group)
                region.rebalance(group)

    def slow_pods(self, match="", seconds=None):
        self.kubelet.slow.append((match, seconds))
        return Hold(self.kubelet.release)

    def fail_pods(self, match, reason="CrashLoopBackOff", log="", exit_code=255):
        if reason not in ("ImagePullBackOff", "CrashLoopBackOff", "OOMKilled"):
            raise ValueError(f"The sandbox cannot fail pods with {reason}.")
        failure = Failure(match, reason, log, exit_code)

        def release():
            self.kubelet.failures.remove(failure)
            self.kubelet.restart(match)

        self.kubelet.failures.append(failure)
        self.kubelet.restart(match)
        return Hold(release)

    def add_log(self, match, text):
        self.kubelet.logs.append((match, text))
