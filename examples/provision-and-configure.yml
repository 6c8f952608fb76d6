---
# Creates a VM and configures it over SSH, through the API server: the controller
# needs no route to the guest. A second run changes nothing.
#
#   ansible-playbook examples/provision-and-configure.yml -e vm_namespace=default
- name: Provision a VM
  hosts: localhost
  gather_facts: false
  vars:
    vm_namespace: default
    guest_user: fedora
    private_key_file: ~/.ssh/id_ed25519
  tasks:
    - name: Start a VM that admits your key
      virtgo.kubevirt.kubevirt_vm:
        name: web
        namespace: "{{ vm_namespace }}"
        run_strategy: Always
        memory: 1Gi
        disks:
          - name: root
            disk:
              bus: virtio
            volume:
              containerDisk:
                image: quay.io/containerdisks/fedora:latest
        cloud_init_nocloud:
          userData: |
            #cloud-config
            user: {{ guest_user }}
            ssh_authorized_keys:
              - {{ lookup('ansible.builtin.file', private_key_file ~ '.pub') | to_json }}
        wait_for: ip
        wait_timeout: 600
      register: machine

    - name: Make it a host
      ansible.builtin.add_host:
        name: web
        groups: provisioned
        # Ansible reuses an open connection to a host of the same name, even one from the run before.
        ansible_host: "{{ machine.result.metadata.uid }}"
        ansible_user: "{{ guest_user }}"
        ansible_ssh_private_key_file: "{{ private_key_file }}"
        # A new guest has a new host key. From the first connection on, it is checked.
        ansible_ssh_common_args: "{{ machine.ssh_args }} -o StrictHostKeyChecking=accept-new"
      changed_when: false
      # Check mode has made no guest to log in to.
      when: not ansible_check_mode or machine is not changed

- name: Configure it
  hosts: provisioned
  gather_facts: false
  tasks:
    - name: Wait until it has booted
      ansible.builtin.wait_for_connection:
        timeout: 600

    - name: See that modules run in it
      ansible.builtin.ping:

    - name: Copy a file into it
      ansible.builtin.copy:
        content: "Configured through the API server.\n"
        dest: ~/greeting.txt
        mode: "0644"
