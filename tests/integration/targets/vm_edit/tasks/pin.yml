---
- name: Wait for the revision that KubeVirt makes
  virtgo.kubevirt.kubevirt_vm_info:
    name: db
  register: pinned
  vars:
    vm: "{{ pinned.resources[0] }}"
    revision: "{{ vm.spec.instancetype.revisionName | default(vm.status.instancetypeRef.controllerRevisionRef.name) | default('') }}"
  until: vm.spec.instancetype.name in revision
  retries: 60
  delay: 1

- name: Write it into the spec
  vars:
    vm: "{{ pinned.resources[0] }}"
  virtgo.kubevirt.kubevirt_vm:
    name: db
    state: patched
    instancetype:
      revisionName: "{{ vm.spec.instancetype.revisionName | default(vm.status.instancetypeRef.controllerRevisionRef.name) }}"
