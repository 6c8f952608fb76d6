---
- name: Download the root disk of a stopped VM
  virtgo.kubevirt.kubevirt_vm_export:
    namespace: default
    vm: web
    volume: root
    dest: web.img

- name: Take a snapshot of a running VM
  virtgo.kubevirt.kubevirt_vm_snapshot:
    namespace: default
    vm: db
    name: nightly

- name: Download its data disk, compressed, over last night's file
  virtgo.kubevirt.kubevirt_vm_export:
    namespace: default
    snapshot: nightly
    volume: data
    dest: db.img.gz
    format: gzip
    force: true
