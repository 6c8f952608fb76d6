---
- name: Delete each host's VM
  hosts: molecule
  gather_facts: false
  tasks:
    - name: Delete the VM
      delegate_to: localhost
      virtgo.kubevirt.kubevirt_vm:
        name: "{{ inventory_hostname }}"
        namespace: "{{ vm_namespace }}"
        state: absent
        wait: true
