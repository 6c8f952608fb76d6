---
- name: Take a snapshot before an upgrade
  virtgo.kubevirt.kubevirt_vm_snapshot:
    namespace: default
    vm: web
    name: before-upgrade

- name: Take a nightly snapshot, and keep a week of them
  virtgo.kubevirt.kubevirt_vm_snapshot:
    namespace: default
    vm: web
    generate_name: web-nightly-
    keep_last: 7

- name: Go back, and have the machine running again afterwards
  virtgo.kubevirt.kubevirt_vm_snapshot:
    namespace: default
    vm: web
    name: before-upgrade
    state: restored
    stop_vm: true

- name: Delete a snapshot
  virtgo.kubevirt.kubevirt_vm_snapshot:
    namespace: default
    name: before-upgrade
    state: absent
