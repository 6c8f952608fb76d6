---
- name: Apply twice what the cluster fills in or respells
  virtgo.kubevirt.kubevirt_resource:
    src: respelled.yml
    wait: true
    wait_timeout: 600
  loop: [1, 2]
  register: twice

- name: Apply it in the other ways
  virtgo.kubevirt.kubevirt_resource:
    src: respelled.yml
    server_side_apply: "{{ {} if item == 'server' else omit }}"
    force: "{{ item == 'force' }}"
  loop: [server, force]
  register: otherwise

- name: Ask for the same VM through its own module
  virtgo.kubevirt.kubevirt_vm:
    definition: "{{ (lookup('file', 'respelled.yml') | from_yaml_all | list)[1] }}"
  register: same_vm

- name: Ask for the same disk through its own module
  virtgo.kubevirt.kubevirt_pvc:
    name: respelled
    size: 1024Mi
    cdi_source: {blank: true}
  register: same_disk

- name: Try to edit the VMI
  virtgo.kubevirt.kubevirt_resource:
    kind: VirtualMachineInstance
    name: bare
    definition: {spec: {domain: {memory: {guest: 256Mi}}}}
  register: edited
  ignore_errors: true

- name: Delete the VM by its kind alone
  virtgo.kubevirt.kubevirt_resource:
    kind: VirtualMachine
    name: respelled
    state: absent
    wait: true
  register: by_kind

- name: Check that only the first run changed anything
  ansible.builtin.assert:
    that:
      - twice.results | map(attribute='changed') | list == [true, false]
      - otherwise is not changed
      - same_vm is not changed
      - same_disk is not changed
      - edited is failed and 'cannot be edited' in edited.msg and 'spec.domain.memory.guest' in edited.msg
      - by_kind is changed
      - query('virtgo.kubevirt.resource', kind='vm', namespace=test_namespace, resource_name='respelled') == []
