---
namespace: nodefit
name: autoscaler
version: 0.1.0
readme: README.md
authors:
  - The nodefit maintainers
description: Deploy and diagnose the Kubernetes Cluster Autoscaler, or scale AWS Auto Scaling groups in one pass.
license:
  - GPL-3.0-or-later
tags: [cloud, infrastructure, kubernetes, aws, eks, autoscaling]
repository: https://example.com/nodefit/autoscaler
dependencies: {}
build_ignore:
  - .*
  - "*.tar.gz"
  - build
  - Containerfile
  - dist
  - extensions
  - hatch_build.py
  - Makefile
  - pyproject.toml
  - requirements-dev.txt
  - tests/benchmarks
  - tests/integration
  - tests/packaging
  - tests/sandbox
  - tests/unit
  - tests/*.py
  - tools
