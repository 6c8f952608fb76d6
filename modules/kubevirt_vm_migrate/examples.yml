---
- name: Move a virtual machine off a node, unless it is elsewhere already
  virtgo.kubevirt.kubevirt_vm_migrate:
    namespace: default
    vm: web
    source_node: worker-1

- name: Put it on one node
  virtgo.kubevirt.kubevirt_vm_migrate:
    namespace: default
    vm: web
    target_node: worker-2

- name: Abort a migration that takes too long
  virtgo.kubevirt.kubevirt_vm_migrate:
    namespace: default
    vm: web
    state: cancelled
