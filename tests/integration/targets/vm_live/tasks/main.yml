---
- name: Edit a running VM
  module_defaults:
    group/virtgo.kubevirt.kubevirt:
      namespace: "{{ test_namespace }}"
    virtgo.kubevirt.kubevirt_vm:
      name: web
      wait: true
      wait_timeout: 600
  vars:
    root: {name: root, volume: {containerDisk: {image: quay.io/kubevirt/cirros-container-disk-demo}}}
  block:
    - name: Resize it and move it
      ansible.builtin.import_tasks: resize.yml

    - name: Change its networks
      ansible.builtin.import_tasks: networks.yml

    - name: Predict whether edits need a restart
      ansible.builtin.import_tasks: predictions.yml

    - name: Start a VM whose Secret does not exist
      virtgo.kubevirt.kubevirt_vm:
        name: mail
        memory: 128Mi
        disks: ["{{ root }}"]
        cloud_init_nocloud: {secretRef: {name: first-boot}}
        stuck_timeout: 1
      register: mail
      failed_when: mail.msg | default('') is not search('stuck.*first-boot')
