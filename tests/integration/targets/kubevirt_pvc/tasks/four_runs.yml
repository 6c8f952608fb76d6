---
- name: Run the change in check mode, for real, again, and in check mode again
  virtgo.kubevirt.kubevirt_pvc:
    name: "{{ change.name }}"
    namespace: "{{ test_namespace }}"
    state: "{{ change.state | default(omit) }}"
    size: "{{ change.size | default(omit) }}"
    cdi_source: "{{ change.cdi_source | default(omit) }}"
    bind_immediately: "{{ change.bind_immediately | default(omit) }}"
    wait: true
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: runs

- name: Check that only the first two were changes
  ansible.builtin.assert:
    that:
      - runs.results | map(attribute='changed') | list == [true, true, false, false]
