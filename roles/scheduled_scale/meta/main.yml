---
galaxy_info:
  author: The nodefit maintainers
  description: Run nodefit's autoscaling pass from cron, a systemd timer or a Kubernetes CronJob.
  license: GPL-3.0-or-later
  min_ansible_version: "2.17"
  galaxy_tags: [kubernetes, aws, autoscaling]
dependencies: []
