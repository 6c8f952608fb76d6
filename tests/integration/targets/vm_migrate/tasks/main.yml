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
  failed_when: returned is failed and returned.msg is not search('needs KubeVirt 1.6')

- name: Check the results
  ansible.builtin.assert:
    that:
      - moved.results | map(attribute='changed') | list == [true, true, false, false]
      - returned.results | map(attribute='changed') | list == ([false] * 4 if too_old else [true, true, false, false])
      - moved.results[1].source_node == machine.node
      - moved.results[1].target_node not in ['', machine.node]
      - ((returned.results[1].msg is defined) if too_old else returned.results[1].target_node == machine.node)
  vars:
    too_old: "{{ test_version is version('1.6', '<') }}"
