---
- name: Copy a VM
  virtgo.kubevirt.kubevirt_vm_clone:
    namespace: default
    vm: web
    name: web-staging

- name: Start the copy
  virtgo.kubevirt.kubevirt_vm:
    namespace: default
    name: web-staging
    state: started

- name: Make a VM of a snapshot
  virtgo.kubevirt.kubevirt_vm_clone:
    namespace: default
    snapshot: before-upgrade
    name: web-as-it-was
