---
# Imports a disk, starts a VM on it and prints its address. A second run changes nothing.
# It needs KubeVirt, CDI and a default storage class, and uses your current kubeconfig:
#
#   ansible-playbook examples/quickstart.yml -e vm_namespace=default
- name: Start a VM on an imported disk
  hosts: localhost
  gather_facts: false
  vars:
    vm_namespace: default
    image_url: https://download.cirros-cloud.net/0.6.2/cirros-0.6.2-x86_64-disk.img
  tasks:
    - name: Import the disk
      virtgo.kubevirt.kubevirt_pvc:
        name: quickstart-root
        namespace: "{{ vm_namespace }}"
        size: 1Gi
        cdi_source:
          http:
            url: "{{ image_url }}"
        wait: true

    - name: Start a VM on it
      virtgo.kubevirt.kubevirt_vm:
        name: quickstart
        namespace: "{{ vm_namespace }}"
        run_strategy: Always
        memory: 256Mi
        disks:
          - name: root
            disk:
              bus: virtio
            volume:
              dataVolume:
                name: quickstart-root
        wait_for: ip
        wait_timeout: 600
      register: machine

    - name: Print its address
      ansible.builtin.debug:
        msg: "{{ machine.result.metadata.name }} runs on {{ machine.node }} with the address {{ machine.ip_address }}"
