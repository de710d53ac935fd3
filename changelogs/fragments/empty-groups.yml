---
minor_changes:
  - >-
    scale, asg_tags - an empty group's labels, taints, max pods, reserved resources and local NVMe storage are read from
    its user data. AL2023's NodeConfig, Bottlerocket's settings and the bootstrap scripts of AL2 and Windows are
    understood. On Python 3.10 this needs the package ``tomli``.
  - >-
    ``nodefit scale`` prints what changes first, and then what needs attention. Nodes that stay are counted by reason.
  - >-
    scale - if ``pending`` would hold over 5,000 reasons, each workload lists only the groups that come closest.
bugfixes:
  - scale - an empty Windows group can grow for pods that request ``vpc.amazonaws.com/PrivateIPv4Address``.
  - scale - an attribute-based group is no longer priced by instance types that its price protection rules out.
  - scale - an instance that has just left a warm pool is no longer terminated for never joining.
  - scale - prices are read in a few calls, within the quota of the Pricing API.
