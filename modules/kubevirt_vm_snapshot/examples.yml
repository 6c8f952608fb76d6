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

- name: Go back, and have the VM running again afterwards
  virtgo.kubevirt.kubevirt_vm_snapshot:
    namespace: default
    vm: web
    name: before-upgrade
    state: restored
    stop_vm: true

- name: Go back to the newest complete snapshot
  virtgo.kubevirt.kubevirt_vm_snapshot:
    namespace: default
    vm: web
    latest: true
    state: restored
    stop_vm: true

- name: Take a snapshot of every database, and keep three of each
  virtgo.kubevirt.kubevirt_vm_snapshot:
    namespace: default
    label_selectors:
      - app=db
    generate_name: nightly-
    keep_last: 3

- name: Delete a snapshot
  virtgo.kubevirt.kubevirt_vm_snapshot:
    namespace: default
    name: before-upgrade
    state: absent
