---
# Clones a golden image from another namespace, and boots it on a Multus bridge with a fixed MAC and address.
# It needs that PVC, the permission to clone it, and a NetworkAttachmentDefinition. To preview it:
#
#   ansible-playbook examples/vm-from-golden-image.yml --check --diff
#
# With -e instancetype=u1.medium the task also names an instancetype. That conflicts with
# its own CPU and memory, and check mode says which fields.
- name: Create a VM from a golden image
  hosts: localhost
  gather_facts: false
  vars:
    vm_namespace: default
    image_namespace: golden-images
    image_name: fedora
    network: bridge-network
    cores: 2
    mac_address: "02:00:00:00:00:10"
  tasks:
    - name: Create the VM and wait until it is ready
      virtgo.kubevirt.kubevirt_vm:
        name: app
        namespace: "{{ vm_namespace }}"
        run_strategy: Always
        labels:
          app: demo
        instancetype: "{{ {'name': instancetype} if instancetype is defined else omit }}"
        data_volume_templates:
          - metadata:
              name: app-root
            spec:
              source:
                pvc:
                  namespace: "{{ image_namespace }}"
                  name: "{{ image_name }}"
              storage:
                resources:
                  requests:
                    storage: 10Gi
        spec:
          domain:
            cpu:
              cores: "{{ cores }}"
            memory:
              guest: 2Gi
            devices:
              interfaces:
                - name: lan
                  bridge: {}
                  macAddress: "{{ mac_address }}"
          networks:
            - name: lan
              multus:
                networkName: "{{ network }}"
          volumes:
            - name: root
              dataVolume:
                name: app-root
            - name: cloudinit
              cloudInitNoCloud:
                userData:
                  hostname: app
                networkData:
                  version: 2
                  ethernets:
                    lan:
                      match:
                        macaddress: "{{ mac_address }}"
                      addresses: [192.0.2.10/24]
        wait: true
        wait_timeout: 600
