---
- name: The main job, by short names so that it also runs from a library folder
  hosts: "{{ target | default('localhost') }}"
  gather_facts: false
  collections: [virtgo.kubevirt]
  tasks:
    - name: Make a disk
      kubevirt_pvc:
        namespace: "{{ test_namespace }}"
        name: disk
        size: 1Gi
        access_modes: [ReadWriteOnce]
        wait: true

    - name: Start a VM on it
      kubevirt_vm:
        namespace: "{{ test_namespace }}"
        name: web
        run_strategy: Always
        spec:
          domain:
            memory: {guest: 128Mi}
            devices: {disks: [{name: root, disk: {bus: virtio}}]}
          volumes: [{name: root, persistentVolumeClaim: {claimName: disk}}]
        wait: true

    - name: Find its instance
      vmi_info:
        namespace: "{{ test_namespace }}"
        name: web
      register: found
      failed_when: found.resources[0].status.phase != 'Running'
