---
galaxy_info:
  author: The nodefit maintainers
  description: Deploy the Kubernetes Cluster Autoscaler, with its Auto Scaling group tags and its IAM role.
  license: GPL-3.0-or-later
  min_ansible_version: "2.17"
  galaxy_tags: [kubernetes, aws, autoscaling]
dependencies: []
