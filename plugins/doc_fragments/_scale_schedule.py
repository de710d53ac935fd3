# Generated from plugins/module_utils/_options by `make generate`.
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  state:
    description: C(absent) removes only what nodefit made.
    type: str
    default: present
    choices:
      - present
      - absent
  method:
    description: 'What starts the passes: cron or a systemd timer on this machine, or a CronJob
      in the cluster.'
    type: str
    default: cron
    choices:
      - cron
      - systemd
      - cronjob
  interval:
    description: Time between passes, in minutes that divide an hour.
    type: str
    default: 1m
  scale:
    description: Options of the module C(scale), for each pass. The role fills it from variables.
    type: dict
  extra_env:
    description: More environment variables. They go into a private file, or a Secret.
    type: dict
  schedule_name:
    description: Tells the schedules on one machine apart. Unset, it is the cluster's name.
    type: str
  user:
    description: Who runs the passes, if root installs them. Unset, it is whoever installs them.
    type: str
  config_dir:
    description: Holds a folder for each schedule. Unset, it is C(/etc/nodefit) for root, and
      else C(~/.config/nodefit).
    type: str
  cron_dir:
    description: Folder for the cron entry. Unset, it is C(/etc/cron.d) for root, and others
      get a line in their crontab.
    type: str
  systemd_dir:
    description: Only write the units, to this folder. Unset, they are installed and started,
      as user units unless by root.
    type: str
  keep_env:
    description: Give passes the present C(PATH), C(KUBECONFIG), C(AWS_*), C(K8S_AUTH_*) and
      proxy variables, in a private file.
    type: bool
    default: true
  verify:
    description: First make a dry run just as cron would, and install nothing if it fails.
    type: bool
    default: true
  image:
    description: Image for the CronJob, built from the Containerfile. The method C(cronjob)
      needs it.
    type: str
  image_pull_secrets:
    description: Names of Secrets for the registry.
    type: list
    elements: str
  service_account:
    description: Name of the CronJob's service account.
    type: str
    default: nodefit
  create_service_account:
    description: False uses a service account that exists, and leaves it be.
    type: bool
    default: true
  adopt:
    description: Take over objects of the same names that something else made.
    type: bool
    default: false
  identity:
    description: How the CronJob signs in to AWS. With C(auto), the role chooses IRSA on EKS.
    type: str
    default: auto
    choices:
      - auto
      - irsa
      - pod_identity
      - node_role
      - secret
  role_arn:
    description: Existing IAM role for IRSA. With it, no role is made.
    type: str
  oidc_audience:
    description: Audience of the service account's token, for IRSA.
    type: str
    default: sts.amazonaws.com
  credentials_secret:
    description: Existing Secret whose keys become the pod's environment variables.
    type: str
  memory:
    description: Memory limit of a pass.
    type: str
    default: 1Gi
  control_plane:
    description: Run on a control-plane node.
    type: bool
  node_selector:
    description: Labels that the pod's node must have.
    type: dict
  tolerations:
    description: More tolerations, as in a pod spec.
    type: list
    elements: dict
  patches:
    description: A patch for each kind of object, such as C(CronJob).
    type: dict
  payload:
    description: 'Internal: what the action plugin prepared, as JSON.'
    type: str
"""
