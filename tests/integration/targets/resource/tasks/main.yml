---
- name: Apply a file in check mode, for real, again, and in check mode again
  virtgo.kubevirt.kubevirt_resource:
    namespace: "{{ test_namespace }}"
    src: settings.yml
  check_mode: "{{ item }}"
  diff: true
  loop: [true, false, false, true]
  register: applied

- name: Create a replica set from a template in the same four runs
  virtgo.kubevirt.kubevirt_resource:
    namespace: "{{ test_namespace }}"
    template: set.yml.j2
    wait: true
    wait_timeout: 600
  vars:
    replicas: 2
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: created

- name: Read its instances
  virtgo.kubevirt.kubevirt_resource_info:
    api_version: kubevirt.io/v1
    kind: vmi
    namespace: "{{ test_namespace }}"
    label_selectors:
      - app=workers
    wait_count: 2
  register: instances

- name: Delete the file's objects in the same four runs
  virtgo.kubevirt.kubevirt_resource:
    namespace: "{{ test_namespace }}"
    src: settings.yml
    state: absent
    wait: true
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: deleted

- name: Check the results
  ansible.builtin.assert:
    that:
      - applied.results | map(attribute='changed') | list == [true, true, false, false]
      - created.results | map(attribute='changed') | list == [true, true, false, false]
      - deleted.results | map(attribute='changed') | list == [true, true, false, false]
      - applied.results[1].result.results[0].result.data.port == '8080'
      - ('open-sesame' | b64encode) not in (applied | to_json)
      - created.results[1].result.status.readyReplicas == 2
      - instances.resources | length == 2

- name: Test what the cluster's own controllers and webhooks take part in
  module_defaults:
    group/virtgo.kubevirt.kubevirt:
      namespace: "{{ test_namespace }}"
  block:
    - name: Shrink and delete sets of guests
      ansible.builtin.import_tasks: guests.yml

    - name: Apply manifests again
      ansible.builtin.import_tasks: again.yml
