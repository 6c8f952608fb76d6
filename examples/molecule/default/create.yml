---
- name: Create a VM for each host
  hosts: molecule
  gather_facts: false
  tasks:
    - name: Start the VM
      delegate_to: localhost
      virtgo.kubevirt.kubevirt_vm:
        name: "{{ inventory_hostname }}"
        namespace: "{{ vm_namespace }}"
        run_strategy: Always
        memory: 1Gi
        disks:
          - name: root
            volume:
              containerDisk:
                image: "{{ vm_image }}"
        cloud_init_nocloud:
          userData:
            ssh_authorized_keys:
              - "{{ lookup('file', ansible_ssh_private_key_file + '.pub') }}"
        wait_for: ip
        wait_timeout: 600
