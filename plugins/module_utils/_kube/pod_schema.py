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
    subresource: str = ""


class ObjectMeta(Wire):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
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


class VolumeMount(Wire):
    name: str = ""


class Container(Wire):
    name: str = ""
    image: str = ""
    ports: tuple[ContainerPort, ...] = ()
    resources: ResourceRequirements = field(default_factory=ResourceRequirements)
    volume_mounts: tuple[VolumeMount, ...] = ()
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
CC5Qb2RTcGVjUgRzcGVjEiIKBnN0YXR1cxgDIAIoCzIKLlBvZFN0YXR1c1IGc3RhdHVzItADCgpP
YmplY3RNZXRhEhIKBG5hbWUYASABKAlSBG5hbWUSHAoJbmFtZXNwYWNlGAMgASgJUgluYW1lc3Bh
Y2USEAoDdWlkGAUgASgJUgN1aWQSKQoQcmVzb3VyY2VfdmVyc2lvbhgGIAEoCVIPcmVzb3VyY2VW
ZXJzaW9uEh4KCmdlbmVyYXRpb24YByABKANSCmdlbmVyYXRpb24SNAoSY3JlYXRpb25fdGltZXN0
YW1wGAggASgLMgUuVGltZVIRY3JlYXRpb25UaW1lc3RhbXASNAoSZGVsZXRpb25fdGltZXN0YW1w
GAkgASgLMgUuVGltZVIRZGVsZXRpb25UaW1lc3RhbXASJAoGbGFiZWxzGAsgAygLMgwuU3RyaW5n
RW50cnlSBmxhYmVscxIuCgthbm5vdGF0aW9ucxgMIAMoCzIMLlN0cmluZ0VudHJ5Ugthbm5vdGF0
aW9ucxI6ChBvd25lcl9yZWZlcmVuY2VzGA0gAygLMg8uT3duZXJSZWZlcmVuY2VSD293bmVyUmVm
ZXJlbmNlcxI1Cg5tYW5hZ2VkX2ZpZWxkcxgRIAMoCzIOLk1hbmFnZWRGaWVsZHNSDW1hbmFnZWRG
aWVsZHMieQoOT3duZXJSZWZlcmVuY2USEgoEa2luZBgBIAEoCVIEa2luZBISCgRuYW1lGAMgASgJ
UgRuYW1lEh8KC2FwaV92ZXJzaW9uGAUgASgJUgphcGlWZXJzaW9uEh4KCmNvbnRyb2xsZXIYBiAB
KAhSCmNvbnRyb2xsZXIicwoNTWFuYWdlZEZpZWxkcxIYCgdtYW5hZ2VyGAEgASgJUgdtYW5hZ2Vy
EiYKCWZpZWxkc192MRgHIAEoCzIJLkZpZWxkc1YxUghmaWVsZHNWMRIgCgtzdWJyZXNvdXJjZRgI
IAEoCVILc3VicmVzb3VyY2UimQcKB1BvZFNwZWMSIQoHdm9sdW1lcxgBIAMoCzIHLlZvbHVtZVIH
dm9sdW1lcxIqCgpjb250YWluZXJzGAIgAygLMgouQ29udGFpbmVyUgpjb250YWluZXJzEiUKDnJl
c3RhcnRfcG9saWN5GAMgASgJUg1yZXN0YXJ0UG9saWN5EjEKDW5vZGVfc2VsZWN0b3IYByADKAsy
DC5TdHJpbmdFbnRyeVIMbm9kZVNlbGVjdG9yEhsKCW5vZGVfbmFtZRgKIAEoCVIIbm9kZU5hbWUS
IQoMaG9zdF9uZXR3b3JrGAsgASgIUgtob3N0TmV0d29yaxIlCghhZmZpbml0eRgSIAIoCzIJLkFm
ZmluaXR5UghhZmZpbml0eRIlCg5zY2hlZHVsZXJfbmFtZRgTIAEoCVINc2NoZWR1bGVyTmFtZRIz
Cg9pbml0X2NvbnRhaW5lcnMYFCADKAsyCi5Db250YWluZXJSDmluaXRDb250YWluZXJzEi0KC3Rv
bGVyYXRpb25zGBYgAygLMgsuVG9sZXJhdGlvblILdG9sZXJhdGlvbnMSGgoIcHJpb3JpdHkYGSAB
KAVSCHByaW9yaXR5EiwKEnJ1bnRpbWVfY2xhc3NfbmFtZRgdIAEoCVIQcnVudGltZUNsYXNzTmFt
ZRIrChFwcmVlbXB0aW9uX3BvbGljeRgfIAEoCVIQcHJlZW1wdGlvblBvbGljeRIqCghvdmVyaGVh
ZBggIAMoCzIOLlF1YW50aXR5RW50cnlSCG92ZXJoZWFkElEKG3RvcG9sb2d5X3NwcmVhZF9jb25z
dHJhaW50cxghIAMoCzIRLlNwcmVhZENvbnN0cmFpbnRSGXRvcG9sb2d5U3ByZWFkQ29uc3RyYWlu
dHMSMwoQc2NoZWR1bGluZ19nYXRlcxgmIAMoCzIILlByZXNlbnRSD3NjaGVkdWxpbmdHYXRlcxIx
Cg9yZXNvdXJjZV9jbGFpbXMYJyADKAsyCC5QcmVzZW50Ug5yZXNvdXJjZUNsYWltcxIzCglyZXNv
dXJjZXMYKCABKAsyFS5SZXNvdXJjZVJlcXVpcmVtZW50c1IJcmVzb3VyY2VzEisKDHdvcmtsb2Fk
X3JlZhgqIAEoCzIILlByZXNlbnRSC3dvcmtsb2FkUmVmEjMKEHNjaGVkdWxpbmdfZ3JvdXAYKyAB
KAsyCC5QcmVzZW50Ug9zY2hlZHVsaW5nR3JvdXAi6gEKCUNvbnRhaW5lchISCgRuYW1lGAEgASgJ
UgRuYW1lEhQKBWltYWdlGAIgASgJUgVpbWFnZRIkCgVwb3J0cxgGIAMoCzIOLkNvbnRhaW5lclBv
cnRSBXBvcnRzEjMKCXJlc291cmNlcxgIIAIoCzIVLlJlc291cmNlUmVxdWlyZW1lbnRzUglyZXNv
dXJjZXMSMQoNdm9sdW1lX21vdW50cxgJIAMoCzIMLlZvbHVtZU1vdW50Ugx2b2x1bWVNb3VudHMS
JQoOcmVzdGFydF9wb2xpY3kYGCABKAlSDXJlc3RhcnRQb2xpY3kiIQoLVm9sdW1lTW91bnQSEgoE
bmFtZRgBIAEoCVIEbmFtZSKWAQoNQ29udGFpbmVyUG9ydBIbCglob3N0X3BvcnQYAiABKAVSCGhv
c3RQb3J0EiUKDmNvbnRhaW5lcl9wb3J0GAMgASgFUg1jb250YWluZXJQb3J0Eh8KCHByb3RvY29s
GAQgASgJOgNUQ1BSCHByb3RvY29sEiAKB2hvc3RfaXAYBSABKAk6BzAuMC4wLjBSBmhvc3RJUCJq
ChRSZXNvdXJjZVJlcXVpcmVtZW50cxImCgZsaW1pdHMYASADKAsyDi5RdWFudGl0eUVudHJ5UgZs
aW1pdHMSKgoIcmVxdWVzdHMYAiADKAsyDi5RdWFudGl0eUVudHJ5UghyZXF1ZXN0cyJoCgpUb2xl
cmF0aW9uEhAKA2tleRgBIAEoCVIDa2V5EhoKCG9wZXJhdG9yGAIgASgJUghvcGVyYXRvchIUCgV2
YWx1ZRgDIAEoCVIFdmFsdWUSFgoGZWZmZWN0GAQgASgJUgZlZmZlY3QiqQEKCEFmZmluaXR5EjIK
DW5vZGVfYWZmaW5pdHkYASACKAsyDS5Ob2RlQWZmaW5pdHlSDG5vZGVBZmZpbml0eRIvCgxwb2Rf
YWZmaW5pdHkYAiACKAsyDC5Qb2RBZmZpbml0eVILcG9kQWZmaW5pdHkSOAoRcG9kX2FudGlfYWZm
aW5pdHkYAyACKAsyDC5Qb2RBZmZpbml0eVIPcG9kQW50aUFmZmluaXR5IrQBCgxOb2RlQWZmaW5p
dHkSTwoIcmVxdWlyZWQYASABKAsyDS5Ob2RlU2VsZWN0b3JSLnJlcXVpcmVkRHVyaW5nU2NoZWR1
bGluZ0lnbm9yZWREdXJpbmdFeGVjdXRpb24SUwoJcHJlZmVycmVkGAIgAygLMg8uUHJlZmVycmVk
Tm9kZXNSL3ByZWZlcnJlZER1cmluZ1NjaGVkdWxpbmdJZ25vcmVkRHVyaW5nRXhlY3V0aW9uIlsK
DlByZWZlcnJlZE5vZGVzEhYKBndlaWdodBgBIAEoBVIGd2VpZ2h0EjEKCnByZWZlcmVuY2UYAiAC
KAsyES5Ob2RlU2VsZWN0b3JUZXJtUgpwcmVmZXJlbmNlIlEKDE5vZGVTZWxlY3RvchJBChNub2Rl
X3NlbGVjdG9yX3Rlcm1zGAEgAygLMhEuTm9kZVNlbGVjdG9yVGVybVIRbm9kZVNlbGVjdG9yVGVy
bXMifgoQTm9kZVNlbGVjdG9yVGVybRI5ChFtYXRjaF9leHByZXNzaW9ucxgBIAMoCzIMLlJlcXVp
cmVtZW50UhBtYXRjaEV4cHJlc3Npb25zEi8KDG1hdGNoX2ZpZWxkcxgCIAMoCzIMLlJlcXVpcmVt
ZW50UgttYXRjaEZpZWxkcyKyAQoLUG9kQWZmaW5pdHkSTwoIcmVxdWlyZWQYASADKAsyDS5BZmZp
bml0eVRlcm1SLnJlcXVpcmVkRHVyaW5nU2NoZWR1bGluZ0lnbm9yZWREdXJpbmdFeGVjdXRpb24S
UgoJcHJlZmVycmVkGAIgAygLMg4uUHJlZmVycmVkUG9kc1IvcHJlZmVycmVkRHVyaW5nU2NoZWR1
bGluZ0lnbm9yZWREdXJpbmdFeGVjdXRpb24iSgoNUHJlZmVycmVkUG9kcxI5ChFwb2RfYWZmaW5p
dHlfdGVybRgCIAIoCzINLkFmZmluaXR5VGVybVIPcG9kQWZmaW5pdHlUZXJtIscBCgxBZmZpbml0
eVRlcm0SNQoObGFiZWxfc2VsZWN0b3IYASABKAsyDi5MYWJlbFNlbGVjdG9yUg1sYWJlbFNlbGVj
dG9yEh4KCm5hbWVzcGFjZXMYAiADKAlSCm5hbWVzcGFjZXMSIQoMdG9wb2xvZ3lfa2V5GAMgASgJ
Ugt0b3BvbG9neUtleRI9ChJuYW1lc3BhY2Vfc2VsZWN0b3IYBCABKAsyDi5MYWJlbFNlbGVjdG9y
UhFuYW1lc3BhY2VTZWxlY3RvciJ7Cg1MYWJlbFNlbGVjdG9yEi8KDG1hdGNoX2xhYmVscxgBIAMo
CzIMLlN0cmluZ0VudHJ5UgttYXRjaExhYmVscxI5ChFtYXRjaF9leHByZXNzaW9ucxgCIAMoCzIM
LlJlcXVpcmVtZW50UhBtYXRjaEV4cHJlc3Npb25zIlMKC1JlcXVpcmVtZW50EhAKA2tleRgBIAEo
CVIDa2V5EhoKCG9wZXJhdG9yGAIgASgJUghvcGVyYXRvchIWCgZ2YWx1ZXMYAyADKAlSBnZhbHVl
cyL2AgoQU3ByZWFkQ29uc3RyYWludBIcCghtYXhfc2tldxgBIAEoBToBMVIHbWF4U2tldxIhCgx0
b3BvbG9neV9rZXkYAiABKAlSC3RvcG9sb2d5S2V5Ei0KEndoZW5fdW5zYXRpc2ZpYWJsZRgDIAEo
CVIRd2hlblVuc2F0aXNmaWFibGUSNQoObGFiZWxfc2VsZWN0b3IYBCABKAsyDi5MYWJlbFNlbGVj
dG9yUg1sYWJlbFNlbGVjdG9yEiIKC21pbl9kb21haW5zGAUgASgFOgExUgptaW5Eb21haW5zEjcK
FG5vZGVfYWZmaW5pdHlfcG9saWN5GAYgASgJOgVIb25vclISbm9kZUFmZmluaXR5UG9saWN5EjQK
Em5vZGVfdGFpbnRzX3BvbGljeRgHIAEoCToGSWdub3JlUhBub2RlVGFpbnRzUG9saWN5EigKEG1h
dGNoX2xhYmVsX2tleXMYCCADKAlSDm1hdGNoTGFiZWxLZXlzIkMKBlZvbHVtZRISCgRuYW1lGAEg
ASgJUgRuYW1lEiUKBmlubGluZRgCIAEoCzINLlZvbHVtZVNvdXJjZVIGaW5saW5lIsYDCgxWb2x1
bWVTb3VyY2USJQoJaG9zdF9wYXRoGAEgASgLMgguUHJlc2VudFIIaG9zdFBhdGgSJgoJZW1wdHlf
ZGlyGAIgASgLMgkuRW1wdHlEaXJSCGVtcHR5RGlyEiAKBnNlY3JldBgGIAEoCzIILlByZXNlbnRS
BnNlY3JldBIaCgNuZnMYByABKAsyCC5QcmVzZW50UgNuZnMSRwoXcGVyc2lzdGVudF92b2x1bWVf
Y2xhaW0YCiABKAsyDy5DbGFpbVJlZmVyZW5jZVIVcGVyc2lzdGVudFZvbHVtZUNsYWltEisKDGRv
d253YXJkX2FwaRgQIAEoCzIILlByZXNlbnRSC2Rvd253YXJkQVBJEicKCmNvbmZpZ19tYXAYEyAB
KAsyCC5QcmVzZW50Ugljb25maWdNYXASJgoJcHJvamVjdGVkGBogASgLMgguUHJlc2VudFIJcHJv
amVjdGVkEhoKA2NzaRgcIAEoCzIILlByZXNlbnRSA2NzaRImCgllcGhlbWVyYWwYHSABKAsyCC5Q
cmVzZW50UgllcGhlbWVyYWwSHgoFaW1hZ2UYHiABKAsyCC5QcmVzZW50UgVpbWFnZSIiCghFbXB0
eURpchIWCgZtZWRpdW0YASABKAlSBm1lZGl1bSIvCg5DbGFpbVJlZmVyZW5jZRIdCgpjbGFpbV9u
YW1lGAEgASgJUgljbGFpbU5hbWUiiwIKCVBvZFN0YXR1cxIUCgVwaGFzZRgBIAEoCVIFcGhhc2US
LQoKY29uZGl0aW9ucxgCIAMoCzINLlBvZENvbmRpdGlvblIKY29uZGl0aW9ucxI/ChJjb250YWlu
ZXJfc3RhdHVzZXMYCCADKAsyEC5Db250YWluZXJTdGF0dXNSEWNvbnRhaW5lclN0YXR1c2VzEkgK
F2luaXRfY29udGFpbmVyX3N0YXR1c2VzGAogAygLMhAuQ29udGFpbmVyU3RhdHVzUhVpbml0Q29u
dGFpbmVyU3RhdHVzZXMSLgoTbm9taW5hdGVkX25vZGVfbmFtZRgLIAEoCVIRbm9taW5hdGVkTm9k
ZU5hbWUiUgoMUG9kQ29uZGl0aW9uEhIKBHR5cGUYASABKAlSBHR5cGUSFgoGc3RhdHVzGAIgASgJ
UgZzdGF0dXMSFgoGcmVhc29uGAUgASgJUgZyZWFzb24imwEKD0NvbnRhaW5lclN0YXR1cxISCgRu
YW1lGAEgASgJUgRuYW1lEj8KE2FsbG9jYXRlZF9yZXNvdXJjZXMYCiADKAsyDi5RdWFudGl0eUVu
dHJ5UhJhbGxvY2F0ZWRSZXNvdXJjZXMSMwoJcmVzb3VyY2VzGAsgASgLMhUuUmVzb3VyY2VSZXF1
aXJlbWVudHNSCXJlc291cmNlcyIJCgdQcmVzZW50IjUKC1N0cmluZ0VudHJ5EhAKA2tleRgBIAEo
CVIDa2V5EhQKBXZhbHVlGAIgASgJUgV2YWx1ZSJCCg1RdWFudGl0eUVudHJ5EhAKA2tleRgBIAEo
CVIDa2V5Eh8KBXZhbHVlGAIgASgLMgkuUXVhbnRpdHlSBXZhbHVlIh4KCFF1YW50aXR5EhIKBHRl
eHQYASABKAlSBHRleHQiIAoEVGltZRIYCgdzZWNvbmRzGAEgASgDUgdzZWNvbmRzIh4KCEZpZWxk
c1YxEhIKBGpzb24YASABKAxSBGpzb24=
"""
