---
# An image for AAP and AWX with ansible-core and this collection, which needs no Python or system package.
#
#   make dist && ansible-builder build --context build/context --tag virtgo-kubevirt-ee
version: 3

images:
  base_image:
    name: registry.access.redhat.com/ubi9/ubi:latest

dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core~=2.20.0
  ansible_runner:
    package_pip: ansible-runner
  galaxy:
    collections:
      - name: collections/virtgo-kubevirt-1.0.0.tar.gz
        type: file
  system:
    # Ansible's own need, for plays that go on to log in to the VMs.
    - openssh-clients [platform:rpm]

additional_build_files:
  - src: dist/virtgo-kubevirt-1.0.0.tar.gz
    dest: collections
