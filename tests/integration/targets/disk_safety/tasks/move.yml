---
- name: Move the disk of the running guest
  virtgo.kubevirt.kubevirt_vm_disk:
    vm: web
    volume: root
    storage_class_name: block
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: live
  failed_when: "live is failed and (test_live_updates or 'needs vmRolloutStrategy: LiveUpdate' not in live.msg)"

- name: Stop the VM by its ordinary task
  virtgo.kubevirt.kubevirt_vm:
    name: web
    run_strategy: Halted
    datavolumes: "{{ root_disk }}"
    wait: true

- name: Move the disk of the stopped VM
  virtgo.kubevirt.kubevirt_vm_disk:
    vm: web
    volume: root
    storage_class_name: late-populator
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: cloned

- name: Delete the first disk, which the VM still owns
  virtgo.kubevirt.kubevirt_pvc:
    name: root
    state: absent
  register: first

- name: Check the moves, and that a cluster without live updates changed nothing
  ansible.builtin.assert:
    that:
      - live.results | map(attribute='changed') | list == ([true, true, false, false] if test_live_updates else [false] * 4)
      - live.results[1].result.spec.updateVolumesStrategy is undefined
      - cloned.results | map(attribute='changed') | list == [true, true, false, false]
      - cloned.results[1].previous_pvc == live.results[1].pvc
      - first is changed
