---
- name: Run a pool beside the replica set, and scale both down
  virtgo.kubevirt.kubevirt_resource:
    template: [set.yml.j2, pool.yml.j2]
    wait: true
    wait_timeout: 600
  vars:
    replicas: "{{ item }}"
  loop: [2, 1]

- name: Check that the surplus guests are gone
  ansible.builtin.assert:
    that: query('virtgo.kubevirt.resource', kind='vmi', namespace=test_namespace, label_selector='app') | length == 2

- name: Delete both
  virtgo.kubevirt.kubevirt_resource:
    template: [set.yml.j2, pool.yml.j2]
    state: absent
    wait: true
  vars:
    replicas: 1

- name: Check that no guest is left
  ansible.builtin.assert:
    that:
      - query('virtgo.kubevirt.resource', kind='vmi', namespace=test_namespace, label_selector='app') == []
      - query('virtgo.kubevirt.resource', kind='vm', namespace=test_namespace, label_selector='app') == []
