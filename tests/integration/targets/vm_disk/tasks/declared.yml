---
- name: Make a disk to move to
  virtgo.kubevirt.kubevirt_pvc:
    namespace: "{{ test_namespace }}"
    name: successor
    size: 1Gi
    wait: true

- name: Declare a hotpluggable disk, which KubeVirt ignores under the gate HotplugVolumes
  virtgo.kubevirt.kubevirt_vm:
    namespace: "{{ test_namespace }}"
    name: web
    disks:
      - name: declared
        disk:
          bus: scsi
        volume:
          persistentVolumeClaim:
            claimName: data
            hotpluggable: true
    wait: true
  register: declared

- name: Plug it under either gate
  virtgo.kubevirt.kubevirt_vm_disk:
    namespace: "{{ test_namespace }}"
    vm: web
    volume: declared
  register: plugged

- name: Move it by an edit
  virtgo.kubevirt.kubevirt_vm:
    namespace: "{{ test_namespace }}"
    name: web
    definition:
      spec:
        updateVolumesStrategy: Migration
    disks:
      - name: declared
        volume:
          persistentVolumeClaim:
            claimName: successor
            hotpluggable: true
    wait: true
  register: moved

- name: Delete the old disk, as far as the guest has let go of it
  virtgo.kubevirt.kubevirt_pvc:
    namespace: "{{ test_namespace }}"
    name: data
    state: absent
  check_mode: true
  register: old
  failed_when: (old is failed) != (moved.pending_changes | length > 0)

- name: Hot-plug under that strategy
  virtgo.kubevirt.kubevirt_vm_disk:
    namespace: "{{ test_namespace }}"
    vm: web
    volume: more
    size: 1Gi
  register: more
  failed_when: more is failed and more is changed

- name: Check the results
  ansible.builtin.assert:
    that:
      - (declared.pending_changes == []) == test_declarative_hotplug
      - (plugged is changed) != test_declarative_hotplug
      - plugged.device is match('sd')
      - moved.pending_changes == [] or not test_simulator
      - more.device is match('sd') or 'migration' in more.msg | lower
