---
- name: Move, share and delete the disk of a VM
  module_defaults:
    group/virtgo.kubevirt.kubevirt:
      namespace: "{{ test_namespace }}"
  vars:
    root_disk:
      - name: root
        source:
          blank: {}
        pvc:
          storage: 1Gi
    nic:
      - name: default
        masquerade: {}
        network:
          pod: {}
  block:
    - name: Start a VM on a disk of its own, and try a second on the same
      virtgo.kubevirt.kubevirt_vm:
        name: "{{ item }}"
        run_strategy: Always
        memory: 128Mi
        spec:
          terminationGracePeriodSeconds: 0
        interfaces: "{{ nic }}"
        datavolumes: "{{ root_disk }}"
        wait: true
      loop: [web, twin]
      register: made
      failed_when: (made is failed) != (item == 'twin')

    - name: List the storage classes
      virtgo.kubevirt.kubevirt_resource_info:
        api_version: storage.k8s.io/v1
        kind: StorageClass
      register: classes

    - name: Move the disk, where the cluster has the test classes
      ansible.builtin.include_tasks: move.yml
      when: "['block', 'late-populator'] is subset(classes.resources | map(attribute='metadata.name') | list)"

    - name: Find the disk by its volume
      virtgo.kubevirt.kubevirt_vm_disk:
        vm: web
        volume: root
      register: found

    - name: Attach it to another VM
      virtgo.kubevirt.kubevirt_vm:
        name: reader
        run_strategy: Halted
        memory: 128Mi
        disks:
          - name: data
            volume:
              dataVolume:
                name: "{{ found.pvc }}"

    - name: Delete its owner
      virtgo.kubevirt.kubevirt_vm:
        name: web
        state: absent
        wait: true
      check_mode: "{{ item }}"
      loop: [true, false]
      register: deleted

    - name: Read the disk
      virtgo.kubevirt.kubevirt_pvc:
        name: "{{ found.pvc }}"
      register: survivor

    - name: Check the results
      ansible.builtin.assert:
        that:
          - "'/web declares it' in made.results[1].msg"
          - deleted.results | map(attribute='released_volumes') | list == [[found.pvc]] * 2
          - deleted.results[0].deleted_volumes == deleted.results[1].deleted_volumes
          - found.pvc not in deleted.results[1].deleted_volumes
          - survivor.populated and survivor.data_volume.metadata.ownerReferences is undefined
