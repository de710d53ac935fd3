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
aXN0IjAKDUVycm9yUmVzcG9uc2USHwoGc3RhdHVzGAIgASgLMgcuU3RhdHVzUgZzdGF0dXMiIgoG
U3RhdHVzEhgKB21lc3NhZ2UYAyABKAlSB21lc3NhZ2UiTAoHUG9kTGlzdBIlCghtZXRhZGF0YRgB
IAEoCzIJLkxpc3RNZXRhUghtZXRhZGF0YRIaCgVpdGVtcxgCIAMoCzIELlBvZFIFaXRlbXMiIwoI
TGlzdE1ldGESFwoFdG9rZW4YAyABKAlSCGNvbnRpbnVlInAKA1BvZBInCghtZXRhZGF0YRgBIAIo
CzILLk9iamVjdE1ldGFSCG1ldGFkYXRhEhwKBHNwZWMYAiACKAsyCC5Qb2RTcGVjUgRzcGVjEiIK
BnN0YXR1cxgDIAIoCzIKLlBvZFN0YXR1c1IGc3RhdHVzIrADCgpPYmplY3RNZXRhEhIKBG5hbWUY
ASABKAlSBG5hbWUSHAoJbmFtZXNwYWNlGAMgASgJUgluYW1lc3BhY2USEAoDdWlkGAUgASgJUgN1
aWQSKQoQcmVzb3VyY2VfdmVyc2lvbhgGIAEoCVIPcmVzb3VyY2VWZXJzaW9uEjQKEmNyZWF0aW9u
X3RpbWVzdGFtcBgIIAEoCzIFLlRpbWVSEWNyZWF0aW9uVGltZXN0YW1wEjQKEmRlbGV0aW9uX3Rp
bWVzdGFtcBgJIAEoCzIFLlRpbWVSEWRlbGV0aW9uVGltZXN0YW1wEiQKBmxhYmVscxgLIAMoCzIM
LlN0cmluZ0VudHJ5UgZsYWJlbHMSLgoLYW5ub3RhdGlvbnMYDCADKAsyDC5TdHJpbmdFbnRyeVIL
YW5ub3RhdGlvbnMSOgoQb3duZXJfcmVmZXJlbmNlcxgNIAMoCzIPLk93bmVyUmVmZXJlbmNlUg9v
d25lclJlZmVyZW5jZXMSNQoObWFuYWdlZF9maWVsZHMYESADKAsyDi5NYW5hZ2VkRmllbGRzUg1t
YW5hZ2VkRmllbGRzInkKDk93bmVyUmVmZXJlbmNlEhIKBGtpbmQYASABKAlSBGtpbmQSEgoEbmFt
ZRgDIAEoCVIEbmFtZRIfCgthcGlfdmVyc2lvbhgFIAEoCVIKYXBpVmVyc2lvbhIeCgpjb250cm9s
bGVyGAYgASgIUgpjb250cm9sbGVyIlEKDU1hbmFnZWRGaWVsZHMSGAoHbWFuYWdlchgBIAEoCVIH
bWFuYWdlchImCglmaWVsZHNfdjEYByABKAsyCS5GaWVsZHNWMVIIZmllbGRzVjEimQcKB1BvZFNw
ZWMSIQoHdm9sdW1lcxgBIAMoCzIHLlZvbHVtZVIHdm9sdW1lcxIqCgpjb250YWluZXJzGAIgAygL
MgouQ29udGFpbmVyUgpjb250YWluZXJzEiUKDnJlc3RhcnRfcG9saWN5GAMgASgJUg1yZXN0YXJ0
UG9saWN5EjEKDW5vZGVfc2VsZWN0b3IYByADKAsyDC5TdHJpbmdFbnRyeVIMbm9kZVNlbGVjdG9y
EhsKCW5vZGVfbmFtZRgKIAEoCVIIbm9kZU5hbWUSIQoMaG9zdF9uZXR3b3JrGAsgASgIUgtob3N0
TmV0d29yaxIlCghhZmZpbml0eRgSIAIoCzIJLkFmZmluaXR5UghhZmZpbml0eRIlCg5zY2hlZHVs
ZXJfbmFtZRgTIAEoCVINc2NoZWR1bGVyTmFtZRIzCg9pbml0X2NvbnRhaW5lcnMYFCADKAsyCi5D
b250YWluZXJSDmluaXRDb250YWluZXJzEi0KC3RvbGVyYXRpb25zGBYgAygLMgsuVG9sZXJhdGlv
blILdG9sZXJhdGlvbnMSGgoIcHJpb3JpdHkYGSABKAVSCHByaW9yaXR5EiwKEnJ1bnRpbWVfY2xh
c3NfbmFtZRgdIAEoCVIQcnVudGltZUNsYXNzTmFtZRIrChFwcmVlbXB0aW9uX3BvbGljeRgfIAEo
CVIQcHJlZW1wdGlvblBvbGljeRIqCghvdmVyaGVhZBggIAMoCzIOLlF1YW50aXR5RW50cnlSCG92
ZXJoZWFkElEKG3RvcG9sb2d5X3NwcmVhZF9jb25zdHJhaW50cxghIAMoCzIRLlNwcmVhZENvbnN0
cmFpbnRSGXRvcG9sb2d5U3ByZWFkQ29uc3RyYWludHMSMwoQc2NoZWR1bGluZ19nYXRlcxgmIAMo
CzIILlByZXNlbnRSD3NjaGVkdWxpbmdHYXRlcxIxCg9yZXNvdXJjZV9jbGFpbXMYJyADKAsyCC5Q
cmVzZW50Ug5yZXNvdXJjZUNsYWltcxIzCglyZXNvdXJjZXMYKCABKAsyFS5SZXNvdXJjZVJlcXVp
cmVtZW50c1IJcmVzb3VyY2VzEisKDHdvcmtsb2FkX3JlZhgqIAEoCzIILlByZXNlbnRSC3dvcmts
b2FkUmVmEjMKEHNjaGVkdWxpbmdfZ3JvdXAYKyABKAsyCC5QcmVzZW50Ug9zY2hlZHVsaW5nR3Jv
dXAitwEKCUNvbnRhaW5lchISCgRuYW1lGAEgASgJUgRuYW1lEhQKBWltYWdlGAIgASgJUgVpbWFn
ZRIkCgVwb3J0cxgGIAMoCzIOLkNvbnRhaW5lclBvcnRSBXBvcnRzEjMKCXJlc291cmNlcxgIIAIo
CzIVLlJlc291cmNlUmVxdWlyZW1lbnRzUglyZXNvdXJjZXMSJQoOcmVzdGFydF9wb2xpY3kYGCAB
KAlSDXJlc3RhcnRQb2xpY3kilgEKDUNvbnRhaW5lclBvcnQSGwoJaG9zdF9wb3J0GAIgASgFUgho
b3N0UG9ydBIlCg5jb250YWluZXJfcG9ydBgDIAEoBVINY29udGFpbmVyUG9ydBIfCghwcm90b2Nv
bBgEIAEoCToDVENQUghwcm90b2NvbBIgCgdob3N0X2lwGAUgASgJOgcwLjAuMC4wUgZob3N0SVAi
agoUUmVzb3VyY2VSZXF1aXJlbWVudHMSJgoGbGltaXRzGAEgAygLMg4uUXVhbnRpdHlFbnRyeVIG
bGltaXRzEioKCHJlcXVlc3RzGAIgAygLMg4uUXVhbnRpdHlFbnRyeVIIcmVxdWVzdHMiaAoKVG9s
ZXJhdGlvbhIQCgNrZXkYASABKAlSA2tleRIaCghvcGVyYXRvchgCIAEoCVIIb3BlcmF0b3ISFAoF
dmFsdWUYAyABKAlSBXZhbHVlEhYKBmVmZmVjdBgEIAEoCVIGZWZmZWN0IqkBCghBZmZpbml0eRIy
Cg1ub2RlX2FmZmluaXR5GAEgAigLMg0uTm9kZUFmZmluaXR5Ugxub2RlQWZmaW5pdHkSLwoMcG9k
X2FmZmluaXR5GAIgAigLMgwuUG9kQWZmaW5pdHlSC3BvZEFmZmluaXR5EjgKEXBvZF9hbnRpX2Fm
ZmluaXR5GAMgAigLMgwuUG9kQWZmaW5pdHlSD3BvZEFudGlBZmZpbml0eSK0AQoMTm9kZUFmZmlu
aXR5Ek8KCHJlcXVpcmVkGAEgASgLMg0uTm9kZVNlbGVjdG9yUi5yZXF1aXJlZER1cmluZ1NjaGVk
dWxpbmdJZ25vcmVkRHVyaW5nRXhlY3V0aW9uElMKCXByZWZlcnJlZBgCIAMoCzIPLlByZWZlcnJl
ZE5vZGVzUi9wcmVmZXJyZWREdXJpbmdTY2hlZHVsaW5nSWdub3JlZER1cmluZ0V4ZWN1dGlvbiJb
Cg5QcmVmZXJyZWROb2RlcxIWCgZ3ZWlnaHQYASABKAVSBndlaWdodBIxCgpwcmVmZXJlbmNlGAIg
AigLMhEuTm9kZVNlbGVjdG9yVGVybVIKcHJlZmVyZW5jZSJRCgxOb2RlU2VsZWN0b3ISQQoTbm9k
ZV9zZWxlY3Rvcl90ZXJtcxgBIAMoCzIRLk5vZGVTZWxlY3RvclRlcm1SEW5vZGVTZWxlY3RvclRl
cm1zIn4KEE5vZGVTZWxlY3RvclRlcm0SOQoRbWF0Y2hfZXhwcmVzc2lvbnMYASADKAsyDC5SZXF1
aXJlbWVudFIQbWF0Y2hFeHByZXNzaW9ucxIvCgxtYXRjaF9maWVsZHMYAiADKAsyDC5SZXF1aXJl
bWVudFILbWF0Y2hGaWVsZHMisgEKC1BvZEFmZmluaXR5Ek8KCHJlcXVpcmVkGAEgAygLMg0uQWZm
aW5pdHlUZXJtUi5yZXF1aXJlZER1cmluZ1NjaGVkdWxpbmdJZ25vcmVkRHVyaW5nRXhlY3V0aW9u
ElIKCXByZWZlcnJlZBgCIAMoCzIOLlByZWZlcnJlZFBvZHNSL3ByZWZlcnJlZER1cmluZ1NjaGVk
dWxpbmdJZ25vcmVkRHVyaW5nRXhlY3V0aW9uIkoKDVByZWZlcnJlZFBvZHMSOQoRcG9kX2FmZmlu
aXR5X3Rlcm0YAiACKAsyDS5BZmZpbml0eVRlcm1SD3BvZEFmZmluaXR5VGVybSLHAQoMQWZmaW5p
dHlUZXJtEjUKDmxhYmVsX3NlbGVjdG9yGAEgASgLMg4uTGFiZWxTZWxlY3RvclINbGFiZWxTZWxl
Y3RvchIeCgpuYW1lc3BhY2VzGAIgAygJUgpuYW1lc3BhY2VzEiEKDHRvcG9sb2d5X2tleRgDIAEo
CVILdG9wb2xvZ3lLZXkSPQoSbmFtZXNwYWNlX3NlbGVjdG9yGAQgASgLMg4uTGFiZWxTZWxlY3Rv
clIRbmFtZXNwYWNlU2VsZWN0b3IiewoNTGFiZWxTZWxlY3RvchIvCgxtYXRjaF9sYWJlbHMYASAD
KAsyDC5TdHJpbmdFbnRyeVILbWF0Y2hMYWJlbHMSOQoRbWF0Y2hfZXhwcmVzc2lvbnMYAiADKAsy
DC5SZXF1aXJlbWVudFIQbWF0Y2hFeHByZXNzaW9ucyJTCgtSZXF1aXJlbWVudBIQCgNrZXkYASAB
KAlSA2tleRIaCghvcGVyYXRvchgCIAEoCVIIb3BlcmF0b3ISFgoGdmFsdWVzGAMgAygJUgZ2YWx1
ZXMi9gIKEFNwcmVhZENvbnN0cmFpbnQSHAoIbWF4X3NrZXcYASABKAU6ATFSB21heFNrZXcSIQoM
dG9wb2xvZ3lfa2V5GAIgASgJUgt0b3BvbG9neUtleRItChJ3aGVuX3Vuc2F0aXNmaWFibGUYAyAB
KAlSEXdoZW5VbnNhdGlzZmlhYmxlEjUKDmxhYmVsX3NlbGVjdG9yGAQgASgLMg4uTGFiZWxTZWxl
Y3RvclINbGFiZWxTZWxlY3RvchIiCgttaW5fZG9tYWlucxgFIAEoBToBMVIKbWluRG9tYWlucxI3
ChRub2RlX2FmZmluaXR5X3BvbGljeRgGIAEoCToFSG9ub3JSEm5vZGVBZmZpbml0eVBvbGljeRI0
ChJub2RlX3RhaW50c19wb2xpY3kYByABKAk6Bklnbm9yZVIQbm9kZVRhaW50c1BvbGljeRIoChBt
YXRjaF9sYWJlbF9rZXlzGAggAygJUg5tYXRjaExhYmVsS2V5cyJDCgZWb2x1bWUSEgoEbmFtZRgB
IAEoCVIEbmFtZRIlCgZpbmxpbmUYAiABKAsyDS5Wb2x1bWVTb3VyY2VSBmlubGluZSLGAwoMVm9s
dW1lU291cmNlEiUKCWhvc3RfcGF0aBgBIAEoCzIILlByZXNlbnRSCGhvc3RQYXRoEiYKCWVtcHR5
X2RpchgCIAEoCzIJLkVtcHR5RGlyUghlbXB0eURpchIgCgZzZWNyZXQYBiABKAsyCC5QcmVzZW50
UgZzZWNyZXQSGgoDbmZzGAcgASgLMgguUHJlc2VudFIDbmZzEkcKF3BlcnNpc3RlbnRfdm9sdW1l
X2NsYWltGAogASgLMg8uQ2xhaW1SZWZlcmVuY2VSFXBlcnNpc3RlbnRWb2x1bWVDbGFpbRIrCgxk
b3dud2FyZF9hcGkYECABKAsyCC5QcmVzZW50Ugtkb3dud2FyZEFQSRInCgpjb25maWdfbWFwGBMg
ASgLMgguUHJlc2VudFIJY29uZmlnTWFwEiYKCXByb2plY3RlZBgaIAEoCzIILlByZXNlbnRSCXBy
b2plY3RlZBIaCgNjc2kYHCABKAsyCC5QcmVzZW50UgNjc2kSJgoJZXBoZW1lcmFsGB0gASgLMggu
UHJlc2VudFIJZXBoZW1lcmFsEh4KBWltYWdlGB4gASgLMgguUHJlc2VudFIFaW1hZ2UiIgoIRW1w
dHlEaXISFgoGbWVkaXVtGAEgASgJUgZtZWRpdW0iLwoOQ2xhaW1SZWZlcmVuY2USHQoKY2xhaW1f
bmFtZRgBIAEoCVIJY2xhaW1OYW1lIosCCglQb2RTdGF0dXMSFAoFcGhhc2UYASABKAlSBXBoYXNl
Ei0KCmNvbmRpdGlvbnMYAiADKAsyDS5Qb2RDb25kaXRpb25SCmNvbmRpdGlvbnMSPwoSY29udGFp
bmVyX3N0YXR1c2VzGAggAygLMhAuQ29udGFpbmVyU3RhdHVzUhFjb250YWluZXJTdGF0dXNlcxJI
Chdpbml0X2NvbnRhaW5lcl9zdGF0dXNlcxgKIAMoCzIQLkNvbnRhaW5lclN0YXR1c1IVaW5pdENv
bnRhaW5lclN0YXR1c2VzEi4KE25vbWluYXRlZF9ub2RlX25hbWUYCyABKAlSEW5vbWluYXRlZE5v
ZGVOYW1lIlIKDFBvZENvbmRpdGlvbhISCgR0eXBlGAEgASgJUgR0eXBlEhYKBnN0YXR1cxgCIAEo
CVIGc3RhdHVzEhYKBnJlYXNvbhgFIAEoCVIGcmVhc29uIpsBCg9Db250YWluZXJTdGF0dXMSEgoE
bmFtZRgBIAEoCVIEbmFtZRI/ChNhbGxvY2F0ZWRfcmVzb3VyY2VzGAogAygLMg4uUXVhbnRpdHlF
bnRyeVISYWxsb2NhdGVkUmVzb3VyY2VzEjMKCXJlc291cmNlcxgLIAEoCzIVLlJlc291cmNlUmVx
dWlyZW1lbnRzUglyZXNvdXJjZXMiCQoHUHJlc2VudCI1CgtTdHJpbmdFbnRyeRIQCgNrZXkYASAB
KAlSA2tleRIUCgV2YWx1ZRgCIAEoCVIFdmFsdWUiQgoNUXVhbnRpdHlFbnRyeRIQCgNrZXkYASAB
KAlSA2tleRIfCgV2YWx1ZRgCIAEoCzIJLlF1YW50aXR5UgV2YWx1ZSIeCghRdWFudGl0eRISCgR0
ZXh0GAEgASgJUgR0ZXh0IiAKBFRpbWUSGAoHc2Vjb25kcxgBIAEoA1IHc2Vjb25kcyIeCghGaWVs
ZHNWMRISCgRqc29uGAEgASgMUgRqc29u
"""
