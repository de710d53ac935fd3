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
ZW50Ug9zY2hlZHVsaW5nR3JvdXAi6gEKCUNvbnRhaW5lchISCgRuYW1lGAEgASgJUgRuYW1lEhQK
BWltYWdlGAIgASgJUgVpbWFnZRIkCgVwb3J0cxgGIAMoCzIOLkNvbnRhaW5lclBvcnRSBXBvcnRz
EjMKCXJlc291cmNlcxgIIAIoCzIVLlJlc291cmNlUmVxdWlyZW1lbnRzUglyZXNvdXJjZXMSMQoN
dm9sdW1lX21vdW50cxgJIAMoCzIMLlZvbHVtZU1vdW50Ugx2b2x1bWVNb3VudHMSJQoOcmVzdGFy
dF9wb2xpY3kYGCABKAlSDXJlc3RhcnRQb2xpY3kiIQoLVm9sdW1lTW91bnQSEgoEbmFtZRgBIAEo
CVIEbmFtZSKWAQoNQ29udGFpbmVyUG9ydBIbCglob3N0X3BvcnQYAiABKAVSCGhvc3RQb3J0EiUK
DmNvbnRhaW5lcl9wb3J0GAMgASgFUg1jb250YWluZXJQb3J0Eh8KCHByb3RvY29sGAQgASgJOgNU
Q1BSCHByb3RvY29sEiAKB2hvc3RfaXAYBSABKAk6BzAuMC4wLjBSBmhvc3RJUCJqChRSZXNvdXJj
ZVJlcXVpcmVtZW50cxImCgZsaW1pdHMYASADKAsyDi5RdWFudGl0eUVudHJ5UgZsaW1pdHMSKgoI
cmVxdWVzdHMYAiADKAsyDi5RdWFudGl0eUVudHJ5UghyZXF1ZXN0cyJoCgpUb2xlcmF0aW9uEhAK
A2tleRgBIAEoCVIDa2V5EhoKCG9wZXJhdG9yGAIgASgJUghvcGVyYXRvchIUCgV2YWx1ZRgDIAEo
CVIFdmFsdWUSFgoGZWZmZWN0GAQgASgJUgZlZmZlY3QiqQEKCEFmZmluaXR5EjIKDW5vZGVfYWZm
aW5pdHkYASACKAsyDS5Ob2RlQWZmaW5pdHlSDG5vZGVBZmZpbml0eRIvCgxwb2RfYWZmaW5pdHkY
AiACKAsyDC5Qb2RBZmZpbml0eVILcG9kQWZmaW5pdHkSOAoRcG9kX2FudGlfYWZmaW5pdHkYAyAC
KAsyDC5Qb2RBZmZpbml0eVIPcG9kQW50aUFmZmluaXR5IrQBCgxOb2RlQWZmaW5pdHkSTwoIcmVx
dWlyZWQYASABKAsyDS5Ob2RlU2VsZWN0b3JSLnJlcXVpcmVkRHVyaW5nU2NoZWR1bGluZ0lnbm9y
ZWREdXJpbmdFeGVjdXRpb24SUwoJcHJlZmVycmVkGAIgAygLMg8uUHJlZmVycmVkTm9kZXNSL3By
ZWZlcnJlZER1cmluZ1NjaGVkdWxpbmdJZ25vcmVkRHVyaW5nRXhlY3V0aW9uIlsKDlByZWZlcnJl
ZE5vZGVzEhYKBndlaWdodBgBIAEoBVIGd2VpZ2h0EjEKCnByZWZlcmVuY2UYAiACKAsyES5Ob2Rl
U2VsZWN0b3JUZXJtUgpwcmVmZXJlbmNlIlEKDE5vZGVTZWxlY3RvchJBChNub2RlX3NlbGVjdG9y
X3Rlcm1zGAEgAygLMhEuTm9kZVNlbGVjdG9yVGVybVIRbm9kZVNlbGVjdG9yVGVybXMifgoQTm9k
ZVNlbGVjdG9yVGVybRI5ChFtYXRjaF9leHByZXNzaW9ucxgBIAMoCzIMLlJlcXVpcmVtZW50UhBt
YXRjaEV4cHJlc3Npb25zEi8KDG1hdGNoX2ZpZWxkcxgCIAMoCzIMLlJlcXVpcmVtZW50UgttYXRj
aEZpZWxkcyKyAQoLUG9kQWZmaW5pdHkSTwoIcmVxdWlyZWQYASADKAsyDS5BZmZpbml0eVRlcm1S
LnJlcXVpcmVkRHVyaW5nU2NoZWR1bGluZ0lnbm9yZWREdXJpbmdFeGVjdXRpb24SUgoJcHJlZmVy
cmVkGAIgAygLMg4uUHJlZmVycmVkUG9kc1IvcHJlZmVycmVkRHVyaW5nU2NoZWR1bGluZ0lnbm9y
ZWREdXJpbmdFeGVjdXRpb24iSgoNUHJlZmVycmVkUG9kcxI5ChFwb2RfYWZmaW5pdHlfdGVybRgC
IAIoCzINLkFmZmluaXR5VGVybVIPcG9kQWZmaW5pdHlUZXJtIscBCgxBZmZpbml0eVRlcm0SNQoO
bGFiZWxfc2VsZWN0b3IYASABKAsyDi5MYWJlbFNlbGVjdG9yUg1sYWJlbFNlbGVjdG9yEh4KCm5h
bWVzcGFjZXMYAiADKAlSCm5hbWVzcGFjZXMSIQoMdG9wb2xvZ3lfa2V5GAMgASgJUgt0b3BvbG9n
eUtleRI9ChJuYW1lc3BhY2Vfc2VsZWN0b3IYBCABKAsyDi5MYWJlbFNlbGVjdG9yUhFuYW1lc3Bh
Y2VTZWxlY3RvciJ7Cg1MYWJlbFNlbGVjdG9yEi8KDG1hdGNoX2xhYmVscxgBIAMoCzIMLlN0cmlu
Z0VudHJ5UgttYXRjaExhYmVscxI5ChFtYXRjaF9leHByZXNzaW9ucxgCIAMoCzIMLlJlcXVpcmVt
ZW50UhBtYXRjaEV4cHJlc3Npb25zIlMKC1JlcXVpcmVtZW50EhAKA2tleRgBIAEoCVIDa2V5EhoK
CG9wZXJhdG9yGAIgASgJUghvcGVyYXRvchIWCgZ2YWx1ZXMYAyADKAlSBnZhbHVlcyL2AgoQU3By
ZWFkQ29uc3RyYWludBIcCghtYXhfc2tldxgBIAEoBToBMVIHbWF4U2tldxIhCgx0b3BvbG9neV9r
ZXkYAiABKAlSC3RvcG9sb2d5S2V5Ei0KEndoZW5fdW5zYXRpc2ZpYWJsZRgDIAEoCVIRd2hlblVu
c2F0aXNmaWFibGUSNQoObGFiZWxfc2VsZWN0b3IYBCABKAsyDi5MYWJlbFNlbGVjdG9yUg1sYWJl
bFNlbGVjdG9yEiIKC21pbl9kb21haW5zGAUgASgFOgExUgptaW5Eb21haW5zEjcKFG5vZGVfYWZm
aW5pdHlfcG9saWN5GAYgASgJOgVIb25vclISbm9kZUFmZmluaXR5UG9saWN5EjQKEm5vZGVfdGFp
bnRzX3BvbGljeRgHIAEoCToGSWdub3JlUhBub2RlVGFpbnRzUG9saWN5EigKEG1hdGNoX2xhYmVs
X2tleXMYCCADKAlSDm1hdGNoTGFiZWxLZXlzIkMKBlZvbHVtZRISCgRuYW1lGAEgASgJUgRuYW1l
EiUKBmlubGluZRgCIAEoCzINLlZvbHVtZVNvdXJjZVIGaW5saW5lIsYDCgxWb2x1bWVTb3VyY2US
JQoJaG9zdF9wYXRoGAEgASgLMgguUHJlc2VudFIIaG9zdFBhdGgSJgoJZW1wdHlfZGlyGAIgASgL
MgkuRW1wdHlEaXJSCGVtcHR5RGlyEiAKBnNlY3JldBgGIAEoCzIILlByZXNlbnRSBnNlY3JldBIa
CgNuZnMYByABKAsyCC5QcmVzZW50UgNuZnMSRwoXcGVyc2lzdGVudF92b2x1bWVfY2xhaW0YCiAB
KAsyDy5DbGFpbVJlZmVyZW5jZVIVcGVyc2lzdGVudFZvbHVtZUNsYWltEisKDGRvd253YXJkX2Fw
aRgQIAEoCzIILlByZXNlbnRSC2Rvd253YXJkQVBJEicKCmNvbmZpZ19tYXAYEyABKAsyCC5QcmVz
ZW50Ugljb25maWdNYXASJgoJcHJvamVjdGVkGBogASgLMgguUHJlc2VudFIJcHJvamVjdGVkEhoK
A2NzaRgcIAEoCzIILlByZXNlbnRSA2NzaRImCgllcGhlbWVyYWwYHSABKAsyCC5QcmVzZW50Ugll
cGhlbWVyYWwSHgoFaW1hZ2UYHiABKAsyCC5QcmVzZW50UgVpbWFnZSIiCghFbXB0eURpchIWCgZt
ZWRpdW0YASABKAlSBm1lZGl1bSIvCg5DbGFpbVJlZmVyZW5jZRIdCgpjbGFpbV9uYW1lGAEgASgJ
UgljbGFpbU5hbWUiiwIKCVBvZFN0YXR1cxIUCgVwaGFzZRgBIAEoCVIFcGhhc2USLQoKY29uZGl0
aW9ucxgCIAMoCzINLlBvZENvbmRpdGlvblIKY29uZGl0aW9ucxI/ChJjb250YWluZXJfc3RhdHVz
ZXMYCCADKAsyEC5Db250YWluZXJTdGF0dXNSEWNvbnRhaW5lclN0YXR1c2VzEkgKF2luaXRfY29u
dGFpbmVyX3N0YXR1c2VzGAogAygLMhAuQ29udGFpbmVyU3RhdHVzUhVpbml0Q29udGFpbmVyU3Rh
dHVzZXMSLgoTbm9taW5hdGVkX25vZGVfbmFtZRgLIAEoCVIRbm9taW5hdGVkTm9kZU5hbWUiUgoM
UG9kQ29uZGl0aW9uEhIKBHR5cGUYASABKAlSBHR5cGUSFgoGc3RhdHVzGAIgASgJUgZzdGF0dXMS
FgoGcmVhc29uGAUgASgJUgZyZWFzb24imwEKD0NvbnRhaW5lclN0YXR1cxISCgRuYW1lGAEgASgJ
UgRuYW1lEj8KE2FsbG9jYXRlZF9yZXNvdXJjZXMYCiADKAsyDi5RdWFudGl0eUVudHJ5UhJhbGxv
Y2F0ZWRSZXNvdXJjZXMSMwoJcmVzb3VyY2VzGAsgASgLMhUuUmVzb3VyY2VSZXF1aXJlbWVudHNS
CXJlc291cmNlcyIJCgdQcmVzZW50IjUKC1N0cmluZ0VudHJ5EhAKA2tleRgBIAEoCVIDa2V5EhQK
BXZhbHVlGAIgASgJUgV2YWx1ZSJCCg1RdWFudGl0eUVudHJ5EhAKA2tleRgBIAEoCVIDa2V5Eh8K
BXZhbHVlGAIgASgLMgkuUXVhbnRpdHlSBXZhbHVlIh4KCFF1YW50aXR5EhIKBHRleHQYASABKAlS
BHRleHQiIAoEVGltZRIYCgdzZWNvbmRzGAEgASgDUgdzZWNvbmRzIh4KCEZpZWxkc1YxEhIKBGpz
b24YASABKAxSBGpzb24=
"""
