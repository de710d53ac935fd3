"""Random storage classes, volumes and claims. No controller binds or provisions, so they stay as they are made."""

import itertools

from tests.integration.differential.specs import HOSTNAME, NODES, ZONE, ZONES

DRIVERS = ["ebs.csi.aws.com", "other.example.test"]
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
API = "/apis/storage.k8s.io/v1"
VOLUMES = "/api/v1/persistentvolumes"


def _one_of(key, values):
    return {
        "required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": values}]}]}
    }


class Storage:
    def __init__(self, box, dice):
        self._kube, self._dice, self._minor = box.kube, dice, box.plane.minor
        self._names = (f"data-{number}" for number in itertools.count())
        self._shared = []
        self._add_class("now", DRIVERS[0], volumeBindingMode="Immediate")
        self._add_class("anywhere", DRIVERS[1])
        self._add_class("local", "kubernetes.io/no-provisioner")
        terms = [{"matchLabelExpressions": [{"key": ZONE, "values": dice.some(ZONES)}]}]
        terms += [{"matchLabelExpressions": [{"key": "disk", "values": ["ssd"]}]}] * dice.chance(0.4)
        self._add_class("zonal", DRIVERS[0], allowedTopologies=terms)
        for node in NODES:
            self._add_limits(node)
        for _ in range(7):
            self._add_free_volume()

    def volumes(self, namespace, for_resident):
        """For a pod's spec. Only one of them looks for a free volume, as the model does not share those out."""
        dice = self._dice
        claims = [
            self._bound_claim(namespace, for_resident)
            for _ in range(dice.choice([1, 2] if for_resident else [0, 0, 1, 1, 2]))
        ]
        if not for_resident and (not claims or dice.chance(0.15)):
            claims.append(self._unbound_claim(namespace))
        return [
            {"name": f"volume-{number}", "persistentVolumeClaim": {"claimName": claim}}
            for number, claim in enumerate(claims)
        ]

    def ephemeral_volume(self):
        return {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": self._claim_spec("zonal")}}}

    def add_ephemeral_claim(self, pod):
        """As its controller would, unless that has yet to, or an earlier pod of this name has left one."""
        metadata = pod["metadata"]
        owner = {
            "apiVersion": "v1",
            "kind": "Pod",
            "name": metadata["name"],
            "uid": metadata["uid"],
            "controller": True,
        }
        if self._dice.chance(0.85):
            fields = {"name": f"{metadata['name']}-scratch"} | self._dice.maybe(0.75, ownerReferences=[owner])
            self._add_claim(metadata["namespace"], fields, self._claim_spec("zonal"))

    def _add_class(self, name, provisioner, **fields):
        body = {"metadata": {"name": name}, "provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}
        self._kube.create(f"{API}/storageclasses", body | fields)

    def _add_limits(self, node):
        dice = self._dice
        drivers = [
            {"name": name, "nodeID": node} | dice.maybe(0.85, allocatable={"count": dice.choice([1, 1, 2, 3])})
            for name in DRIVERS
            if dice.chance(0.85)
        ]
        if dice.chance(0.9):
            self._kube.create(f"{API}/csinodes", {"metadata": {"name": node}, "spec": {"drivers": drivers or None}})

    def _add_volume(self, name, labels, phase, **fields):
        source = {"driver": self._dice.choice([DRIVERS[0], *DRIVERS]), "volumeHandle": name}
        spec = {"capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"], "csi": source} | fields
        self._kube.create(VOLUMES, {"metadata": {"name": name, "labels": labels}, "spec": spec})
        if phase:
            self._kube.patch(f"{VOLUMES}/{name}/status", {"status": {"phase": phase}})

    def _add_free_volume(self, **fields):
        dice = self._dice
        self._add_volume(
            next(self._names),
            dice.pick({"speed": ["fast", "slow"]}),
            dice.choice(["Available"] * 5 + ["Failed"]),
            **{
                "storageClassName": dice.choice(["local", "local", "local", "zonal"]),
                "capacity": {"storage": dice.choice(["5Gi", "10Gi", "20Gi"])},
                "accessModes": ["ReadWriteOnce", *["ReadWriteMany"] * dice.chance(0.4)],
                "nodeAffinity": _one_of(HOSTNAME, [dice.choice(NODES)]),
            }
            | dice.maybe(0.15, volumeMode="Block")
            | fields,
        )

    def _claim_spec(self, storage_class, size="10Gi", mode="ReadWriteOnce"):
        return {"storageClassName": storage_class, "accessModes": [mode], "resources": {"requests": {"storage": size}}}

    def _add_claim(self, namespace, metadata, spec):
        path = f"/api/v1/namespaces/{namespace}/persistentvolumeclaims"
        self._kube.create(path, {"metadata": metadata, "spec": spec})
        return f"{path}/{metadata['name']}"

    def _bound_claim(self, namespace, for_resident):
        dice = self._dice
        shared = [name for home, name in self._shared if home == namespace]
        if shared and dice.chance(0.15 if for_resident else 0.6):
            return dice.choice(shared)
        name = next(self._names)
        self._shared.append((namespace, name))
        mode = "ReadWriteOncePod" if self._minor >= 27 and dice.chance(0.25) else "ReadWriteOnce"
        zones = ["__".join(dice.some(ZONES))]
        labels = dice.pick({ZONE: zones, BETA_ZONE: zones, REGION: ["us-east-1"]}, 0.15)
        place = dice.choice([_one_of(ZONE, dice.some(ZONES))] * 3 + [_one_of(HOSTNAME, dice.some(NODES))])
        if for_resident or dice.chance(0.95):
            bound_to = {"namespace": namespace, "name": name}
            self._add_volume(name, labels, "", claimRef=bound_to, **dice.maybe(0.35, nodeAffinity=place))
        annotations = dice.maybe(0.95, **{"pv.kubernetes.io/bind-completed": "yes"})
        spec = self._claim_spec("now", mode=mode) | {"volumeName": name}
        path = self._add_claim(namespace, {"name": name, "annotations": annotations}, spec)
        if dice.chance(0.05):
            self._kube.delete(path)  # its finalizer keeps it
        elif dice.chance(0.04):
            self._kube.patch(f"{path}/status", {"status": {"phase": "Lost"}})
        return name

    def _unbound_claim(self, namespace):
        dice, name = self._dice, next(self._names)
        storage_class = dice.choice(["local"] * 5 + ["zonal"] * 4 + ["anywhere", "now", "unknown", ""])
        mode = dice.choice(["ReadWriteOnce"] * 4 + ["ReadWriteMany"])
        spec = self._claim_spec(storage_class, dice.choice(["5Gi", "10Gi", "11Gi"]), mode)
        spec |= dice.maybe(0.12, volumeMode="Block", selector={"matchLabels": {"speed": "fast"}})
        annotations = dice.maybe(0.15, **{"volume.kubernetes.io/selected-node": dice.choice(NODES)})
        if dice.chance(0.15):
            annotations["volume.beta.kubernetes.io/storage-class"] = spec.pop("storageClassName")
        if dice.chance(0.15):
            self._add_free_volume(claimRef={"namespace": namespace, "name": name})
        if dice.chance(0.93):
            self._add_claim(namespace, {"name": name, "annotations": annotations}, spec)
        return name
