---
galaxy_info:
  author: The nodefit maintainers
  description: Say why a Kubernetes cluster's autoscaler is not working, and how to fix it.
  license: GPL-3.0-or-later
  min_ansible_version: "2.17"
  galaxy_tags: [kubernetes, autoscaling]
dependencies: []
