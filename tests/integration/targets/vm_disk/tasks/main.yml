---
- name: Make a claim
  virtgo.kubevirt.kubevirt_pvc:
    namespace: "{{ test_namespace }}"
    name: data
    size: 1Gi

- name: Attach it
  virtgo.kubevirt.kubevirt_vm_disk:
    namespace: "{{ test_namespace }}"
    vm: web
    name: data
    serial: data
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: attached

- name: Detach it
  virtgo.kubevirt.kubevirt_vm_disk:
    namespace: "{{ test_namespace }}"
    vm: web
    name: data
    state: absent
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: detached

- name: Check the results
  ansible.builtin.assert:
    that:
      - attached.results | map(attribute='changed') | list == [true, true, false, false]
      - detached.results | map(attribute='changed') | list == [true, true, false, false]
      - attached.results[1].device is match('sd')

- name: Add a new disk, grow it, and delete it
  virtgo.kubevirt.kubevirt_vm_disk:
    namespace: "{{ test_namespace }}"
    vm: web
    volume: logs
    size: "{{ item.0.size | default(omit) }}"
    state: "{{ item.0.state | default(omit) }}"
    delete_data: "{{ item.0.state is defined }}"
  check_mode: "{{ item.1 }}"
  diff: true
  loop: "{{ [{'size': '1Gi'}, {'size': '2Gi'}, {'state': 'absent'}] | product([true, false, false, true]) | list }}"
  register: new_disk

- name: Check the new disk
  ansible.builtin.assert:
    that:
      - new_disk.results | map(attribute='changed') | list == [true, true, false, false] * 3
      - new_disk.results | selectattr('changed') | rejectattr('diff') | list == []
      - new_disk.results[1].pvc == 'web-logs'
      - new_disk.results[9].deleted_volumes == ['web-logs']

- name: Plug and move a declared disk
  ansible.builtin.import_tasks: declared.yml

- name: Change CD-ROMs
  ansible.builtin.import_tasks: cdrom.yml
