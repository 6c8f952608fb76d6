---
- name: Make an empty disk
  virtgo.kubevirt.kubevirt_pvc:
    namespace: default
    name: web-data
    size: 20Gi
    cdi_source:
      blank: true

- name: Give it to the guest, which finds it by its serial under /dev/disk/by-id
  virtgo.kubevirt.kubevirt_vm_disk:
    namespace: default
    vm: web
    name: web-data
    serial: data

- name: Detach it, and keep its data
  virtgo.kubevirt.kubevirt_vm_disk:
    namespace: default
    vm: web
    name: web-data
    state: absent
