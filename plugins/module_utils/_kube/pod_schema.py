"""A pod as the API server sends it. Generated from pod.proto by `make generate`."""

from __future__ import annotations

from datetime import datetime

from .._libraries import field
from .._model.labels import Toleration
from .wire import LabelSelector, NodeSelector, NodeSelectorTerm, Wire


class OwnerReference(Wire):
    kind: str = ""
    name: str = ""
    api_version: str = ""
    controller: bool = False


class ManagedFields(Wire):
    manager: str = ""
    fields_v1: object | None = None


class ObjectMeta(Wire):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    owner_references: tuple[OwnerReference, ...] = ()
    managed_fields: tuple[ManagedFields, ...] = ()


class Present(Wire):
    pass


class EmptyDir(Wire):
    medium: str = ""


class ClaimReference(Wire):
    claim_name: str = ""


class VolumeSource(Wire):
    host_path: Present | None = None
    empty_dir: EmptyDir | None = None
    secret: Present | None = None
    nfs: Present | None = None
    persistent_volume_claim: ClaimReference | None = None
    downward_api: Present | None = field(default=None, name="downwardAPI")
    config_map: Present | None = None
    projected: Present | None = None
    csi: Present | None = None
    ephemeral: Present | None = None
    image: Present | None = None


class Volume(VolumeSource):
    name: str = ""


class ContainerPort(Wire):
    host_port: int = 0
    container_port: int = 0
    protocol: str = "TCP"
    host_ip: str = field(default="0.0.0.0", name="hostIP")


class ResourceRequirements(Wire):
    limits: dict[str, str] = field(default_factory=dict)
    requests: dict[str, str] = field(default_factory=dict)


class Container(Wire):
    name: str = ""
    image: str = ""
    ports: tuple[ContainerPort, ...] = ()
    resources: ResourceRequirements = field(default_factory=ResourceRequirements)
    restart_policy: str = ""


class PreferredNodes(Wire):
    weight: int = 0
    preference: NodeSelectorTerm = field(default_factory=NodeSelectorTerm)


class NodeAffinity(Wire):
    required: NodeSelector | None = field(default=None, name="requiredDuringSchedulingIgnoredDuringExecution")
    preferred: tuple[PreferredNodes, ...] = field(default=(), name="preferredDuringSchedulingIgnoredDuringExecution")


class AffinityTerm(Wire):
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    topology_key: str = ""
    namespace_selector: LabelSelector | None = None


class PreferredPods(Wire):
    pod_affinity_term: AffinityTerm = field(default_factory=AffinityTerm)


class PodAffinity(Wire):
    required: tuple[AffinityTerm, ...] = field(default=(), name="requiredDuringSchedulingIgnoredDuringExecution")
    preferred: tuple[PreferredPods, ...] = field(default=(), name="preferredDuringSchedulingIgnoredDuringExecution")


class Affinity(Wire):
    node_affinity: NodeAffinity = field(default_factory=NodeAffinity)
    pod_affinity: PodAffinity = field(default_factory=PodAffinity)
    pod_anti_affinity: PodAffinity = field(default_factory=PodAffinity)


class SpreadConstraint(Wire):
    max_skew: int = 1
    topology_key: str = ""
    when_unsatisfiable: str = ""
    label_selector: LabelSelector | None = None
    min_domains: int = 1
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"
    match_label_keys: tuple[str, ...] = ()


class PodSpec(Wire):
    volumes: tuple[Volume, ...] = ()
    containers: tuple[Container, ...] = ()
    restart_policy: str = ""
    node_selector: dict[str, str] = field(default_factory=dict)
    node_name: str = ""
    host_network: bool = False
    affinity: Affinity = field(default_factory=Affinity)
    scheduler_name: str = ""
    init_containers: tuple[Container, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    priority: int = 0
    runtime_class_name: str = ""
    preemption_policy: str = ""
    overhead: dict[str, str] = field(default_factory=dict)
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    scheduling_gates: tuple[Present, ...] = ()
    resource_claims: tuple[Present, ...] = ()
    resources: ResourceRequirements | None = None
    workload_ref: Present | None = None
    scheduling_group: Present | None = None


class PodCondition(Wire):
    type: str = ""
    status: str = ""
    reason: str = ""


class ContainerStatus(Wire):
    name: str = ""
    allocated_resources: dict[str, str] = field(default_factory=dict)
    resources: ResourceRequirements | None = None


class PodStatus(Wire):
    phase: str = ""
    conditions: tuple[PodCondition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    nominated_node_name: str = ""


class Pod(Wire):
    metadata: ObjectMeta = field(default_factory=ObjectMeta)
    spec: PodSpec = field(default_factory=PodSpec)
    status: PodStatus = field(default_factory=PodStatus)


DESCRIPTOR = """
Cglwb2QucHJvdG8iLwoPUG9kTGlzdFJlc3BvbnNlEhwKBGxpc3QYAiABKAsyCC5Qb2RMaXN0UgRs
aXN0IiUKC1BvZFJlc3BvbnNlEhYKA3BvZBgCIAEoCzIELlBvZFIDcG9kIkcKCldhdGNoRXZlbnQS
EgoEdHlwZRgBIAEoCVIEdHlwZRIlCgZvYmplY3QYAiABKAsyDS5SYXdFeHRlbnNpb25SBm9iamVj
dCIgCgxSYXdFeHRlbnNpb24SEAoDcmF3GAEgASgMUgNyYXciMAoNRXJyb3JSZXNwb25zZRIfCgZz
dGF0dXMYAiABKAsyBy5TdGF0dXNSBnN0YXR1cyIiCgZTdGF0dXMSGAoHbWVzc2FnZRgDIAEoCVIH
bWVzc2FnZSJMCgdQb2RMaXN0EiUKCG1ldGFkYXRhGAEgASgLMgkuTGlzdE1ldGFSCG1ldGFkYXRh
EhoKBWl0ZW1zGAIgAygLMgQuUG9kUgVpdGVtcyJOCghMaXN0TWV0YRIpChByZXNvdXJjZV92ZXJz
aW9uGAIgASgJUg9yZXNvdXJjZVZlcnNpb24SFwoFdG9rZW4YAyABKAlSCGNvbnRpbnVlInAKA1Bv
ZBInCghtZXRhZGF0YRgBIAIoCzILLk9iamVjdE1ldGFSCG1ldGFkYXRhEhwKBHNwZWMYAiACKAsy
CC5Qb2RTcGVjUgRzcGVjEiIKBnN0YXR1cxgDIAIoCzIKLlBvZFN0YXR1c1IGc3RhdHVzIrADCgpP
YmplY3RNZXRhEhIKBG5hbWUYASABKAlSBG5hbWUSHAoJbmFtZXNwYWNlGAMgASgJUgluYW1lc3Bh
Y2USEAoDdWlkGAUgASgJUgN1aWQSKQoQcmVzb3VyY2VfdmVyc2lvbhgGIAEoCVIPcmVzb3VyY2VW
ZXJzaW9uEjQKEmNyZWF0aW9uX3RpbWVzdGFtcBgIIAEoCzIFLlRpbWVSEWNyZWF0aW9uVGltZXN0
YW1wEjQKEmRlbGV0aW9uX3RpbWVzdGFtcBgJIAEoCzIFLlRpbWVSEWRlbGV0aW9uVGltZXN0YW1w
EiQKBmxhYmVscxgLIAMoCzIMLlN0cmluZ0VudHJ5UgZsYWJlbHMSLgoLYW5ub3RhdGlvbnMYDCAD
KAsyDC5TdHJpbmdFbnRyeVILYW5ub3RhdGlvbnMSOgoQb3duZXJfcmVmZXJlbmNlcxgNIAMoCzIP
Lk93bmVyUmVmZXJlbmNlUg9vd25lclJlZmVyZW5jZXMSNQoObWFuYWdlZF9maWVsZHMYESADKAsy
Di5NYW5hZ2VkRmllbGRzUg1tYW5hZ2VkRmllbGRzInkKDk93bmVyUmVmZXJlbmNlEhIKBGtpbmQY
ASABKAlSBGtpbmQSEgoEbmFtZRgDIAEoCVIEbmFtZRIfCgthcGlfdmVyc2lvbhgFIAEoCVIKYXBp
VmVyc2lvbhIeCgpjb250cm9sbGVyGAYgASgIUgpjb250cm9sbGVyIlEKDU1hbmFnZWRGaWVsZHMS
GAoHbWFuYWdlchgBIAEoCVIHbWFuYWdlchImCglmaWVsZHNfdjEYByABKAsyCS5GaWVsZHNWMVII
ZmllbGRzVjEimQcKB1BvZFNwZWMSIQoHdm9sdW1lcxgBIAMoCzIHLlZvbHVtZVIHdm9sdW1lcxIq
Cgpjb250YWluZXJzGAIgAygLMgouQ29udGFpbmVyUgpjb250YWluZXJzEiUKDnJlc3RhcnRfcG9s
aWN5GAMgASgJUg1yZXN0YXJ0UG9saWN5EjEKDW5vZGVfc2VsZWN0b3IYByADKAsyDC5TdHJpbmdF
bnRyeVIMbm9kZVNlbGVjdG9yEhsKCW5vZGVfbmFtZRgKIAEoCVIIbm9kZU5hbWUSIQoMaG9zdF9u
ZXR3b3JrGAsgASgIUgtob3N0TmV0d29yaxIlCghhZmZpbml0eRgSIAIoCzIJLkFmZmluaXR5Ughh
ZmZpbml0eRIlCg5zY2hlZHVsZXJfbmFtZRgTIAEoCVINc2NoZWR1bGVyTmFtZRIzCg9pbml0X2Nv
bnRhaW5lcnMYFCADKAsyCi5Db250YWluZXJSDmluaXRDb250YWluZXJzEi0KC3RvbGVyYXRpb25z
GBYgAygLMgsuVG9sZXJhdGlvblILdG9sZXJhdGlvbnMSGgoIcHJpb3JpdHkYGSABKAVSCHByaW9y
aXR5EiwKEnJ1bnRpbWVfY2xhc3NfbmFtZRgdIAEoCVIQcnVudGltZUNsYXNzTmFtZRIrChFwcmVl
bXB0aW9uX3BvbGljeRgfIAEoCVIQcHJlZW1wdGlvblBvbGljeRIqCghvdmVyaGVhZBggIAMoCzIO
LlF1YW50aXR5RW50cnlSCG92ZXJoZWFkElEKG3RvcG9sb2d5X3NwcmVhZF9jb25zdHJhaW50cxgh
IAMoCzIRLlNwcmVhZENvbnN0cmFpbnRSGXRvcG9sb2d5U3ByZWFkQ29uc3RyYWludHMSMwoQc2No
ZWR1bGluZ19nYXRlcxgmIAMoCzIILlByZXNlbnRSD3NjaGVkdWxpbmdHYXRlcxIxCg9yZXNvdXJj
ZV9jbGFpbXMYJyADKAsyCC5QcmVzZW50Ug5yZXNvdXJjZUNsYWltcxIzCglyZXNvdXJjZXMYKCAB
KAsyFS5SZXNvdXJjZVJlcXVpcmVtZW50c1IJcmVzb3VyY2VzEisKDHdvcmtsb2FkX3JlZhgqIAEo
CzIILlByZXNlbnRSC3dvcmtsb2FkUmVmEjMKEHNjaGVkdWxpbmdfZ3JvdXAYKyABKAsyCC5QcmVz
ZW50Ug9zY2hlZHVsaW5nR3JvdXAitwEKCUNvbnRhaW5lchISCgRuYW1lGAEgASgJUgRuYW1lEhQK
BWltYWdlGAIgASgJUgVpbWFnZRIkCgVwb3J0cxgGIAMoCzIOLkNvbnRhaW5lclBvcnRSBXBvcnRz
EjMKCXJlc291cmNlcxgIIAIoCzIVLlJlc291cmNlUmVxdWlyZW1lbnRzUglyZXNvdXJjZXMSJQoO
cmVzdGFydF9wb2xpY3kYGCABKAlSDXJlc3RhcnRQb2xpY3kilgEKDUNvbnRhaW5lclBvcnQSGwoJ
aG9zdF9wb3J0GAIgASgFUghob3N0UG9ydBIlCg5jb250YWluZXJfcG9ydBgDIAEoBVINY29udGFp
bmVyUG9ydBIfCghwcm90b2NvbBgEIAEoCToDVENQUghwcm90b2NvbBIgCgdob3N0X2lwGAUgASgJ
OgcwLjAuMC4wUgZob3N0SVAiagoUUmVzb3VyY2VSZXF1aXJlbWVudHMSJgoGbGltaXRzGAEgAygL
Mg4uUXVhbnRpdHlFbnRyeVIGbGltaXRzEioKCHJlcXVlc3RzGAIgAygLMg4uUXVhbnRpdHlFbnRy
eVIIcmVxdWVzdHMiaAoKVG9sZXJhdGlvbhIQCgNrZXkYASABKAlSA2tleRIaCghvcGVyYXRvchgC
IAEoCVIIb3BlcmF0b3ISFAoFdmFsdWUYAyABKAlSBXZhbHVlEhYKBmVmZmVjdBgEIAEoCVIGZWZm
ZWN0IqkBCghBZmZpbml0eRIyCg1ub2RlX2FmZmluaXR5GAEgAigLMg0uTm9kZUFmZmluaXR5Ugxu
b2RlQWZmaW5pdHkSLwoMcG9kX2FmZmluaXR5GAIgAigLMgwuUG9kQWZmaW5pdHlSC3BvZEFmZmlu
aXR5EjgKEXBvZF9hbnRpX2FmZmluaXR5GAMgAigLMgwuUG9kQWZmaW5pdHlSD3BvZEFudGlBZmZp
bml0eSK0AQoMTm9kZUFmZmluaXR5Ek8KCHJlcXVpcmVkGAEgASgLMg0uTm9kZVNlbGVjdG9yUi5y
ZXF1aXJlZER1cmluZ1NjaGVkdWxpbmdJZ25vcmVkRHVyaW5nRXhlY3V0aW9uElMKCXByZWZlcnJl
ZBgCIAMoCzIPLlByZWZlcnJlZE5vZGVzUi9wcmVmZXJyZWREdXJpbmdTY2hlZHVsaW5nSWdub3Jl
ZER1cmluZ0V4ZWN1dGlvbiJbCg5QcmVmZXJyZWROb2RlcxIWCgZ3ZWlnaHQYASABKAVSBndlaWdo
dBIxCgpwcmVmZXJlbmNlGAIgAigLMhEuTm9kZVNlbGVjdG9yVGVybVIKcHJlZmVyZW5jZSJRCgxO
b2RlU2VsZWN0b3ISQQoTbm9kZV9zZWxlY3Rvcl90ZXJtcxgBIAMoCzIRLk5vZGVTZWxlY3RvclRl
cm1SEW5vZGVTZWxlY3RvclRlcm1zIn4KEE5vZGVTZWxlY3RvclRlcm0SOQoRbWF0Y2hfZXhwcmVz
c2lvbnMYASADKAsyDC5SZXF1aXJlbWVudFIQbWF0Y2hFeHByZXNzaW9ucxIvCgxtYXRjaF9maWVs
ZHMYAiADKAsyDC5SZXF1aXJlbWVudFILbWF0Y2hGaWVsZHMisgEKC1BvZEFmZmluaXR5Ek8KCHJl
cXVpcmVkGAEgAygLMg0uQWZmaW5pdHlUZXJtUi5yZXF1aXJlZER1cmluZ1NjaGVkdWxpbmdJZ25v
cmVkRHVyaW5nRXhlY3V0aW9uElIKCXByZWZlcnJlZBgCIAMoCzIOLlByZWZlcnJlZFBvZHNSL3By
ZWZlcnJlZER1cmluZ1NjaGVkdWxpbmdJZ25vcmVkRHVyaW5nRXhlY3V0aW9uIkoKDVByZWZlcnJl
ZFBvZHMSOQoRcG9kX2FmZmluaXR5X3Rlcm0YAiACKAsyDS5BZmZpbml0eVRlcm1SD3BvZEFmZmlu
aXR5VGVybSLHAQoMQWZmaW5pdHlUZXJtEjUKDmxhYmVsX3NlbGVjdG9yGAEgASgLMg4uTGFiZWxT
ZWxlY3RvclINbGFiZWxTZWxlY3RvchIeCgpuYW1lc3BhY2VzGAIgAygJUgpuYW1lc3BhY2VzEiEK
DHRvcG9sb2d5X2tleRgDIAEoCVILdG9wb2xvZ3lLZXkSPQoSbmFtZXNwYWNlX3NlbGVjdG9yGAQg
ASgLMg4uTGFiZWxTZWxlY3RvclIRbmFtZXNwYWNlU2VsZWN0b3IiewoNTGFiZWxTZWxlY3RvchIv
CgxtYXRjaF9sYWJlbHMYASADKAsyDC5TdHJpbmdFbnRyeVILbWF0Y2hMYWJlbHMSOQoRbWF0Y2hf
ZXhwcmVzc2lvbnMYAiADKAsyDC5SZXF1aXJlbWVudFIQbWF0Y2hFeHByZXNzaW9ucyJTCgtSZXF1
aXJlbWVudBIQCgNrZXkYASABKAlSA2tleRIaCghvcGVyYXRvchgCIAEoCVIIb3BlcmF0b3ISFgoG
dmFsdWVzGAMgAygJUgZ2YWx1ZXMi9gIKEFNwcmVhZENvbnN0cmFpbnQSHAoIbWF4X3NrZXcYASAB
KAU6ATFSB21heFNrZXcSIQoMdG9wb2xvZ3lfa2V5GAIgASgJUgt0b3BvbG9neUtleRItChJ3aGVu
X3Vuc2F0aXNmaWFibGUYAyABKAlSEXdoZW5VbnNhdGlzZmlhYmxlEjUKDmxhYmVsX3NlbGVjdG9y
GAQgASgLMg4uTGFiZWxTZWxlY3RvclINbGFiZWxTZWxlY3RvchIiCgttaW5fZG9tYWlucxgFIAEo
BToBMVIKbWluRG9tYWlucxI3ChRub2RlX2FmZmluaXR5X3BvbGljeRgGIAEoCToFSG9ub3JSEm5v
ZGVBZmZpbml0eVBvbGljeRI0ChJub2RlX3RhaW50c19wb2xpY3kYByABKAk6Bklnbm9yZVIQbm9k
ZVRhaW50c1BvbGljeRIoChBtYXRjaF9sYWJlbF9rZXlzGAggAygJUg5tYXRjaExhYmVsS2V5cyJD
CgZWb2x1bWUSEgoEbmFtZRgBIAEoCVIEbmFtZRIlCgZpbmxpbmUYAiABKAsyDS5Wb2x1bWVTb3Vy
Y2VSBmlubGluZSLGAwoMVm9sdW1lU291cmNlEiUKCWhvc3RfcGF0aBgBIAEoCzIILlByZXNlbnRS
CGhvc3RQYXRoEiYKCWVtcHR5X2RpchgCIAEoCzIJLkVtcHR5RGlyUghlbXB0eURpchIgCgZzZWNy
ZXQYBiABKAsyCC5QcmVzZW50UgZzZWNyZXQSGgoDbmZzGAcgASgLMgguUHJlc2VudFIDbmZzEkcK
F3BlcnNpc3RlbnRfdm9sdW1lX2NsYWltGAogASgLMg8uQ2xhaW1SZWZlcmVuY2VSFXBlcnNpc3Rl
bnRWb2x1bWVDbGFpbRIrCgxkb3dud2FyZF9hcGkYECABKAsyCC5QcmVzZW50Ugtkb3dud2FyZEFQ
SRInCgpjb25maWdfbWFwGBMgASgLMgguUHJlc2VudFIJY29uZmlnTWFwEiYKCXByb2plY3RlZBga
IAEoCzIILlByZXNlbnRSCXByb2plY3RlZBIaCgNjc2kYHCABKAsyCC5QcmVzZW50UgNjc2kSJgoJ
ZXBoZW1lcmFsGB0gASgLMgguUHJlc2VudFIJZXBoZW1lcmFsEh4KBWltYWdlGB4gASgLMgguUHJl
c2VudFIFaW1hZ2UiIgoIRW1wdHlEaXISFgoGbWVkaXVtGAEgASgJUgZtZWRpdW0iLwoOQ2xhaW1S
ZWZlcmVuY2USHQoKY2xhaW1fbmFtZRgBIAEoCVIJY2xhaW1OYW1lIosCCglQb2RTdGF0dXMSFAoF
cGhhc2UYASABKAlSBXBoYXNlEi0KCmNvbmRpdGlvbnMYAiADKAsyDS5Qb2RDb25kaXRpb25SCmNv
bmRpdGlvbnMSPwoSY29udGFpbmVyX3N0YXR1c2VzGAggAygLMhAuQ29udGFpbmVyU3RhdHVzUhFj
b250YWluZXJTdGF0dXNlcxJIChdpbml0X2NvbnRhaW5lcl9zdGF0dXNlcxgKIAMoCzIQLkNvbnRh
aW5lclN0YXR1c1IVaW5pdENvbnRhaW5lclN0YXR1c2VzEi4KE25vbWluYXRlZF9ub2RlX25hbWUY
CyABKAlSEW5vbWluYXRlZE5vZGVOYW1lIlIKDFBvZENvbmRpdGlvbhISCgR0eXBlGAEgASgJUgR0
eXBlEhYKBnN0YXR1cxgCIAEoCVIGc3RhdHVzEhYKBnJlYXNvbhgFIAEoCVIGcmVhc29uIpsBCg9D
b250YWluZXJTdGF0dXMSEgoEbmFtZRgBIAEoCVIEbmFtZRI/ChNhbGxvY2F0ZWRfcmVzb3VyY2Vz
GAogAygLMg4uUXVhbnRpdHlFbnRyeVISYWxsb2NhdGVkUmVzb3VyY2VzEjMKCXJlc291cmNlcxgL
IAEoCzIVLlJlc291cmNlUmVxdWlyZW1lbnRzUglyZXNvdXJjZXMiCQoHUHJlc2VudCI1CgtTdHJp
bmdFbnRyeRIQCgNrZXkYASABKAlSA2tleRIUCgV2YWx1ZRgCIAEoCVIFdmFsdWUiQgoNUXVhbnRp
dHlFbnRyeRIQCgNrZXkYASABKAlSA2tleRIfCgV2YWx1ZRgCIAEoCzIJLlF1YW50aXR5UgV2YWx1
ZSIeCghRdWFudGl0eRISCgR0ZXh0GAEgASgJUgR0ZXh0IiAKBFRpbWUSGAoHc2Vjb25kcxgBIAEo
A1IHc2Vjb25kcyIeCghGaWVsZHNWMRISCgRqc29uGAEgASgMUgRqc29u
"""
