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
    description: 'What runs the passes: cron or a systemd service on this machine, or a CronJob
      or a Deployment in the cluster.'
    type: str
    default: cron
    choices:
      - cron
      - systemd
      - cronjob
      - deployment
  interval:
    description: Time between runs, or at most between passes. It must divide an hour into whole
      minutes.
    type: str
    default: 1m
  scale:
    description: Options of the module C(scale), for each pass. The role fills it from variables.
    type: dict
  extra_env:
    description: More environment variables. They go into a private file, or a Secret.
    type: dict
  listen:
    description: Where a service or a Deployment serves health and metrics. Unset, a Deployment
      has C(:5000), and a service has a port on C(127.0.0.1) that follows from the schedule's
      name.
    type: str
  schedule_name:
    description: Name of the schedule on this machine. Unset, it is the cluster's name.
    type: str
  user:
    description: Who runs the passes, if root installs them. Unset, it is whoever installs them.
    type: str
  config_dir:
    description: Where each schedule gets its folder. Unset, it is C(/etc/nodefit) for root,
      and else C(~/.config/nodefit).
    type: str
  cron_dir:
    description: Folder for the cron entry. Unset, it is C(/etc/cron.d) for root. Other users
      get a line in their crontab.
    type: str
  systemd_dir:
    description: Write the units to this folder, and do not start them. Unset, they are installed
      and started. Users other than root get user units.
    type: str
  keep_env:
    description: Save the current C(PATH), C(KUBECONFIG), C(AWS_*), C(K8S_AUTH_*) and proxy
      variables in a private file.
    type: bool
    default: true
  verify:
    description: Make a dry run in cron's environment first, or check the names for a pod. Install
      nothing if that fails. With false, a removal does not check whose schedule it is.
    type: bool
    default: true
  image:
    description: Image for a CronJob or a Deployment, built from the Containerfile.
    type: str
  image_pull_secrets:
    description: Names of Secrets for the registry.
    type: list
    elements: str
  service_account:
    description: Name of the pod's service account.
    type: str
    default: nodefit
  create_service_account:
    description: Create the service account. If false, it must exist already.
    type: bool
    default: true
  adopt:
    description: Take over objects of the same names that something else made.
    type: bool
    default: false
  identity:
    description: How the pod gets AWS credentials. With C(auto), the Ansible role chooses IRSA
      on EKS.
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
  history_claim:
    description: Existing PersistentVolumeClaim on which the passes keep their history.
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
