---
- name: List the snapshots of a VM
  virtgo.kubevirt.kubevirt_vm_snapshot_info:
    namespace: default
    vm: web
  register: web

- name: Show those that lack a disk or are not ready
  ansible.builtin.debug:
    msg: "{{ web.snapshots | rejectattr('complete') | map(attribute='name') | list }}"
