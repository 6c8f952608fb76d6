---
# Changes a running VM, and puts it back, disks included, if it does not come up again.
# Tasks that patch the guest itself belong in the same block.
- name: Patch a VM, with a way back
  hosts: localhost
  gather_facts: false
  vars:
    vm_namespace: default
    vm_name: web
    vm_change:
      domain:
        memory:
          guest: 2Gi
    vm_timeout: 600
  module_defaults:
    virtgo.kubevirt.kubevirt_vm_snapshot:
      namespace: "{{ vm_namespace }}"
      vm: "{{ vm_name }}"
  tasks:
    - name: Take a snapshot, and keep the last three
      virtgo.kubevirt.kubevirt_vm_snapshot:
        generate_name: "{{ vm_name }}-before-patch-"
        keep_last: 3
      register: before

    - name: Patch, or go back
      block:
        - name: Change the VM and restart it
          virtgo.kubevirt.kubevirt_vm:
            namespace: "{{ vm_namespace }}"
            name: "{{ vm_name }}"
            spec: "{{ vm_change }}"
            state: restarted
            wait: true
            wait_timeout: "{{ vm_timeout }}"
      rescue:
        - name: Restore the snapshot
          virtgo.kubevirt.kubevirt_vm_snapshot:
            name: "{{ before.name }}"
            state: restored
            stop_vm: true

        - name: Report the rollback
          ansible.builtin.fail:
            msg: "{{ vm_name }} was rolled back to {{ before.name }}: {{ ansible_failed_result.msg | default('a task failed') }}"
