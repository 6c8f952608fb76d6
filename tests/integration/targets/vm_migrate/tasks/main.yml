---
- name: Move the machine off its node
  virtgo.kubevirt.kubevirt_vm_migrate:
    namespace: "{{ test_namespace }}"
    vm: web
    source_node: "{{ machine.node }}"
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: moved

- name: Move it back
  virtgo.kubevirt.kubevirt_vm_migrate:
    namespace: "{{ test_namespace }}"
    vm: web
    target_node: "{{ machine.node }}"
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: returned

- name: Check the results
  ansible.builtin.assert:
    that:
      - moved.results | map(attribute='changed') | list == [true, true, false, false]
      - returned.results | map(attribute='changed') | list == [true, true, false, false]
      - moved.results[1].source_node == machine.node
      - moved.results[1].target_node not in ['', machine.node]
      - returned.results[1].target_node == machine.node
