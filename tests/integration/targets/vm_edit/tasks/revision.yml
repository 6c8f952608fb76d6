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
        instancetype: {name: "{{ size | default('u1.small') }}"}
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
    size: u1.medium
  virtgo.kubevirt.kubevirt_resource:
    server_side_apply: {field_manager: test}
    definition: *manifest
  check_mode: "{{ item }}"
  loop: [true, false, false]
  register: applied

- name: Pin the new revision
  ansible.builtin.import_tasks: pin.yml

# The simulator infers nothing.
- name: Take the instancetype that the image names
  virtgo.kubevirt.kubevirt_vm:
    name: db
    state: patched
    instancetype: "{{ {'name': 'u1.large'} if test_simulator else {'inferFromVolume': 'root'} }}"
  check_mode: "{{ item }}"
  loop: [true, false, false]
  register: inferred

- name: Check the results
  ansible.builtin.assert:
    that:
      - applied.results | map(attribute='changed') | list == [true, true, false]
      - applied.results[1].result.spec.instancetype.name == 'u1.medium'
      - inferred.results | map(attribute='changed') | list == [true, true, false]
      - inferred.results[1].result.spec.instancetype.name == 'u1.large'
      - inferred.results[1].result.spec.instancetype.revisionName is not defined
