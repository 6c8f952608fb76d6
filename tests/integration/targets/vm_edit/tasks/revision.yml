---
- name: Apply a VM with an instancetype on the server's side
  virtgo.kubevirt.kubevirt_resource:
    server_side_apply: {field_manager: test}
    definition: &manifest
      apiVersion: kubevirt.io/v1
      kind: VirtualMachine
      metadata: {name: db}
      spec:
        runStrategy: Halted
        instancetype: "{{ size | default({'name': 'u1.small'}) }}"
        template:
          spec:
            domain: {devices: {}}
            volumes:
              - name: root
                dataVolume: {name: db-root}
        dataVolumeTemplates:
          - metadata: {name: db-root}
            spec:
              sourceRef: {kind: DataSource, name: image}
              storage: {}

# KubeVirt 1.4 pins it by itself, and later versions do for a clone or a restore.
- name: Pin its revision, as another manager
  ansible.builtin.import_tasks: pin.yml

- name: Apply another instancetype
  vars:
    size: {name: u1.medium}
  virtgo.kubevirt.kubevirt_resource:
    server_side_apply: {field_manager: test}
    definition: *manifest
  check_mode: "{{ item }}"
  loop: [true, false, false]
  register: applied

- name: Pin the new revision
  ansible.builtin.import_tasks: pin.yml

- name: Say how to find the image's instancetype, which the simulator cannot infer
  ansible.builtin.set_fact:
    of_image: "{{ {'name': 'u1.large'} if test_simulator else {'inferFromVolume': 'root'} }}"

- name: Take the instancetype that the image names
  virtgo.kubevirt.kubevirt_vm:
    name: db
    state: patched
    instancetype: "{{ of_image }}"
  check_mode: "{{ item }}"
  loop: [true, false]
  register: inferred

- name: Pin that revision too
  ansible.builtin.import_tasks: pin.yml

- name: Take it again
  virtgo.kubevirt.kubevirt_vm:
    name: db
    state: patched
    instancetype: "{{ of_image }}"
  register: inferred_again

- name: And again, on the server's side
  vars:
    size: "{{ of_image }}"
  virtgo.kubevirt.kubevirt_resource:
    server_side_apply: {field_manager: test}
    definition: *manifest
  loop: [first, second]
  register: applied_again

- name: Check the results
  ansible.builtin.assert:
    that:
      - applied.results | map(attribute='changed') | list == [true, true, false]
      - applied.results[1].result.spec.instancetype.name == 'u1.medium'
      - inferred.results | map(attribute='changed') | list == [true, true]
      - inferred_again is not changed and applied_again is not changed
      - inferred.results[1].result.spec.instancetype.name == 'u1.large'
      - inferred.results[1].result.spec.instancetype.revisionName is not defined
