---
# For ansible-builder. Put the collection's tarball beside this file; docs/awx.md has the commands.
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter:
    package_system: python3.11
    python_path: /usr/bin/python3.11
  ansible_core:
    package_pip: ansible-core==2.19.15
  ansible_runner:
    package_pip: ansible-runner==2.4.3
  galaxy:
    collections:
      - {name: collection/nodefit-autoscaler-0.1.0.tar.gz, type: file}
additional_build_files:
  - {src: nodefit-autoscaler-0.1.0.tar.gz, dest: collection}
