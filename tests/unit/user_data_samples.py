"""User data in each format that EKS nodes use. All set the label team=ml, the taint ml=yes:NoSchedule and 110 pods."""

import base64
import gzip
import textwrap

SECRET = "hunter2-do-not-keep"
FLAGS = "--node-labels=team=ml --register-with-taints=ml=yes:NoSchedule --max-pods=110"


def encoded(data):
    return base64.b64encode(data if isinstance(data, bytes) else data.encode()).decode()


def multipart(*parts):
    body = "".join(f"--//\nContent-Type: {kind}\n\n{text}\n" for kind, text in parts)
    return f'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="//"\n\n{body}--//--\n'


def node_config(spec):
    return f"---\napiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n{textwrap.indent(spec, '  ')}\n"


NODE_CONFIG = node_config(f"""\
cluster: {{name: sandbox, certificateAuthority: {SECRET}}}
instance: {{localStorage: {{strategy: RAID0}}}}
kubelet:
  config:
    maxPods: 110
    registerWithTaints: [{{key: ml, value: "yes", effect: NoSchedule}}]
  flags: ["--node-labels=team=ml"]""")
MERGED = multipart(
    ("application/node.eks.aws", node_config("kubelet: {config: {maxPods: 17}, flags: [--node-labels=team=old]}")),
    ("text/x-shellscript", f"#!/bin/bash\necho {SECRET} | docker login"),
    ("application/node.eks.aws", NODE_CONFIG),
    ("application/node.eks.aws", node_config("cluster: {name: sandbox}")),
)
SAMPLES = {
    "node-config": NODE_CONFIG,
    "multipart": MERGED,
    "gzipped": gzip.compress(MERGED.encode()),
    "bottlerocket": f"""\
[settings.kubernetes]
cluster-name = "sandbox"
bootstrap-token = "{SECRET}"
max-pods = 110
[settings.kubernetes.node-labels]
team = "ml"
[settings.kubernetes.node-taints]
ml = ["yes:NoSchedule"]
[settings.bootstrap-commands.disks]
commands = [["apiclient", "ephemeral-storage", "init"],
            ["apiclient", "ephemeral-storage", "bind", "--dirs", "/var/lib/kubelet"]]
""",
    "bootstrap": f"""\
#!/bin/bash
export TOKEN={SECRET}  # it's secret
/etc/eks/bootstrap.sh sandbox --use-max-pods false --local-disks raid0 \\
  --kubelet-extra-args '{FLAGS}'
""",
    "windows": f"""\
<powershell>
[string]$EKSBootstrapScriptFile = "$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1"
& $EKSBootstrapScriptFile -EKSClusterName "sandbox" -Base64ClusterCA {SECRET} `
  -KubeletExtraArgs "{FLAGS}" 3>&1 4>&1
</powershell>
""".replace("\n", "\r\n"),
}
