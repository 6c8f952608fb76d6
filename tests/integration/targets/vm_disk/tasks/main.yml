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
