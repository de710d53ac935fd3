"""Pod lists in the API server's binary form, which it sends in half the time of JSON."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any

MEDIA_TYPE = "application/vnd.kubernetes.protobuf"
MAGIC = b"k8s\0"

# The fields that `WirePod` reads, under their JSON names, with their numbers in k8s.io/api's generated.proto.
# Each is NAME=NUMBER:TYPE; the type is text unless given, and * marks a list. A map is a list of entries.
_MESSAGES = {
    "Envelope": "list=2:PodList",
    "ErrorEnvelope": "status=2:Error",
    "Error": "message=3",
    "PodList": "metadata=1:ListMetadata items=2:*Pod",
    "ListMetadata": "token=3",
    "Pod": "metadata=1:Metadata spec=2:Spec status=3:Status",
    "Metadata": """name=1 namespace=3 uid=5 resourceVersion=6 creationTimestamp=8:Time deletionTimestamp=9:Time
        labels=11:*TextEntry annotations=12:*TextEntry ownerReferences=13:*Owner""",
    "Owner": "kind=1 name=3 apiVersion=5 controller=6:bool",
    "Spec": """volumes=1:*Volume containers=2:*Container restartPolicy=3 nodeSelector=7:*TextEntry nodeName=10
        hostNetwork=11:bool
        affinity=18:Affinity schedulerName=19 initContainers=20:*Container tolerations=22:*Toleration priority=25:int32
        runtimeClassName=29 preemptionPolicy=31 overhead=32:*QuantityEntry topologySpreadConstraints=33:*Spread
        schedulingGates=38:*Opaque resourceClaims=39:*Opaque resources=40:Resources workloadRef=42:Opaque
        schedulingGroup=43:Opaque""",
    "Container": "name=1 image=2 ports=6:*Port resources=8:Resources restartPolicy=24",
    "Port": "hostPort=2:int32 containerPort=3:int32 protocol=4 hostIP=5",
    "Resources": "limits=1:*QuantityEntry requests=2:*QuantityEntry",
    "Toleration": "key=1 operator=2 value=3 effect=4",
    "Affinity": "nodeAffinity=1:NodeAffinity podAffinity=2:PodAffinity podAntiAffinity=3:PodAffinity",
    "NodeAffinity": "requiredDuringSchedulingIgnoredDuringExecution=1:NodeSelector",
    "NodeSelector": "nodeSelectorTerms=1:*NodeTerm",
    "NodeTerm": "matchExpressions=1:*Requirement matchFields=2:*Requirement",
    "PodAffinity": "requiredDuringSchedulingIgnoredDuringExecution=1:*PodTerm",
    "PodTerm": "labelSelector=1:Selector namespaces=2:*string topologyKey=3 namespaceSelector=4:Selector",
    "Selector": "matchLabels=1:*TextEntry matchExpressions=2:*Requirement",
    "Requirement": "key=1 operator=2 values=3:*string",
    "Spread": """maxSkew=1:int32 topologyKey=2 whenUnsatisfiable=3 labelSelector=4:Selector minDomains=5:int32
        nodeAffinityPolicy=6 nodeTaintsPolicy=7 matchLabelKeys=8:*string""",
    "Volume": "name=1 source=2:VolumeSource",
    "VolumeSource": """hostPath=1:Opaque emptyDir=2:EmptyDir secret=6:Opaque nfs=7:Opaque persistentVolumeClaim=10:Claim
        downwardAPI=16:Opaque configMap=19:Opaque projected=26:Opaque csi=28:Opaque ephemeral=29:Opaque
        image=30:Opaque""",
    "EmptyDir": "medium=1",
    "Claim": "claimName=1",
    "Status": """conditions=2:*Condition containerStatuses=8:*ContainerStatus initContainerStatuses=10:*ContainerStatus
        nominatedNodeName=11""",
    "Condition": "type=1 status=2 reason=5",
    "ContainerStatus": "name=1 allocatedResources=10:*QuantityEntry resources=11:Resources",
    # The same list, with only who has set which fields.
    "ManagedEnvelope": "list=2:ManagedList",
    "ManagedList": "items=2:*ManagedPod",
    "ManagedPod": "metadata=1:ManagedMetadata",
    "ManagedMetadata": "uid=5 managedFields=17:*ManagedFields",
    "ManagedFields": "manager=1 fieldsV1=7:Fields",
    "Fields": "json=1:bytes",
    "TextEntry": "key=1 value=2",
    "QuantityEntry": "key=1 value=2:Quantity",
    "Quantity": "text=1",
    "Time": "seconds=1:int64",
    "Opaque": "",
}


def parse_pod_list(content: bytes) -> Any:
    """Without the fields that are not named above, so that replicas serialise alike."""
    envelope = _types()["Envelope"].FromString(memoryview(content)[len(MAGIC) :])
    envelope.DiscardUnknownFields()
    return envelope.list


def managed_fields(content: bytes) -> Iterator[tuple[str, str, bytes]]:
    """For each pod of a list and each of its field managers: the UID, the manager, and its fields as JSON."""
    for pod in _types()["ManagedEnvelope"].FromString(memoryview(content)[len(MAGIC) :]).list.items:
        for entry in pod.metadata.managedFields:
            yield pod.metadata.uid, entry.manager, entry.fieldsV1.json


def error_text(content: bytes) -> str:
    """The message of a refusal, if it is in this form."""
    if not content.startswith(MAGIC):
        return ""
    return str(_types()["ErrorEnvelope"].FromString(content[len(MAGIC) :]).status.message)


def as_json(message: Any) -> Any:
    """What the server would have sent as JSON, which leaves out empty values."""
    if isinstance(message, (str, int)):
        return message
    if message.DESCRIPTOR.name == "Quantity":
        return message.text
    fields: dict[str, Any] = {}
    for field, value in message.ListFields():
        if field.message_type and field.message_type.name.endswith("Entry"):
            fields[field.name] = {entry.key: as_json(entry.value) for entry in value}
        elif field.name == "source":
            fields |= as_json(value)
        elif value not in ("", 0):
            fields[field.name] = list(map(as_json, value)) if field.is_repeated else as_json(value)
    return fields


@cache
def _types() -> dict[str, Any]:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="pods.proto")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for text in fields.split():
            name, number, kind = [*text.replace("=", ":").split(":"), "string"][:3]
            field: Any = message.field.add(name=name, number=int(number))
            field.label = field.LABEL_REPEATED if kind.startswith("*") else field.LABEL_OPTIONAL
            if (kind := kind.lstrip("*")) in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    return dict(message_factory.GetMessages([file], descriptor_pool.DescriptorPool()))
