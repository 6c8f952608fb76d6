---
- name: Publish the root disk of a stopped VM, and keep three versions
  virtgo.kubevirt.kubevirt_image:
    namespace: default
    name: web-base
    vm: builder
    volume: root
    version: "2025-06"
    keep_last: 3

- name: Publish a disk as a snapshot has it, while the VM runs on
  virtgo.kubevirt.kubevirt_image:
    namespace: default
    name: web-base
    snapshot: before-upgrade

- name: Publish a vendor's image
  virtgo.kubevirt.kubevirt_image:
    namespace: default
    name: fedora
    version: "42"
    size: 10Gi
    cdi_source:
      registry: quay.io/containerdisks/fedora:42
