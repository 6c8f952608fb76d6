---
- name: Converge
  hosts: molecule
  gather_facts: false
  pre_tasks:
    - name: Find the way to the guest
      delegate_to: localhost
      virtgo.kubevirt.kubevirt_vm:
        name: "{{ inventory_hostname }}"
        namespace: "{{ vm_namespace }}"
      register: vm

    - name: Stop here if check mode has only predicted the VM
      ansible.builtin.meta: end_host
      when: ansible_check_mode and vm is changed

    - name: Connect through the API server
      ansible.builtin.set_fact:
        # Ansible reuses an open connection to a host of the same name, even one from the run before.
        ansible_host: "{{ vm.result.metadata.uid }}"
        ansible_ssh_common_args: "{{ vm.ssh_args }} -o StrictHostKeyChecking=accept-new"

    - name: Wait for sshd
      ansible.builtin.wait_for_connection:
        timeout: 300

  tasks:
    - name: Stand in for the role under test
      ansible.builtin.copy:
        dest: ~/converged.txt
        content: "Converged by Molecule.\n"
        mode: "0644"
