---
- name: Add an empty disk, which the guest finds by its serial under /dev/disk/by-id
  virtgo.kubevirt.kubevirt_vm_disk:
    namespace: default
    vm: web
    name: web-data
    size: 20Gi
    serial: data

- name: Grow the root disk, whatever its PVC is called
  virtgo.kubevirt.kubevirt_vm_disk:
    namespace: default
    vm: web
    volume: root
    size: 40Gi

- name: Move it to another storage class, and keep the old disk
  virtgo.kubevirt.kubevirt_vm_disk:
    namespace: default
    vm: web
    volume: root
    storage_class_name: fast
    wait_timeout: 3600

- name: Insert an installer, and boot from it at the next start
  virtgo.kubevirt.kubevirt_vm_disk:
    namespace: default
    vm: web
    name: installer-iso
    type: cdrom
    boot_order: 1

- name: Eject it, and keep the drive
  virtgo.kubevirt.kubevirt_vm_disk:
    namespace: default
    vm: web
    name: installer-iso
    state: ejected

- name: Detach a disk, and delete its data
  virtgo.kubevirt.kubevirt_vm_disk:
    namespace: default
    vm: web
    name: web-data
    state: absent
    delete_data: true
