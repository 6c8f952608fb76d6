---
- name: Define a second network, where there is Multus to read it
  virtgo.kubevirt.kubevirt_resource:
    definition:
      apiVersion: k8s.cni.cncf.io/v1
      kind: NetworkAttachmentDefinition
      metadata: {name: office}
      spec:
        config: '{"cniVersion": "0.3.1", "type": "bridge", "bridge": "virtgo-test"}'
  when: not test_simulator

- name: Let the guest run on any node again
  virtgo.kubevirt.kubevirt_vm:
    spec: {affinity: null}
    restart_if_required: true

- name: Add a NIC, remove it, and add it again, each twice
  virtgo.kubevirt.kubevirt_vm:
    interfaces: ["{{ item }}"]
    migrate_if_required: true
  vars:
    office: {name: office, bridge: {}, network: {multus: {networkName: office}}}
    gone: {name: office, state: absent}
  loop: ["{{ office }}", "{{ office }}", "{{ gone }}", "{{ gone }}", "{{ office }}", "{{ office }}"]
  register: nics

- name: Read the guest
  virtgo.kubevirt.vmi_info:
    name: web
  register: guest

- name: Check that the task which first added the NIC has brought it back
  ansible.builtin.assert:
    that:
      - nics.results | map(attribute='changed') | list == [true, false, true, false, true, false]
      - nics.results | map(attribute='pending_changes') | flatten | rejectattr('needs', 'eq', 'restart') | list == []
      - (guest.resources[0].status.interfaces | selectattr('name', 'eq', 'office') | first).infoSource is search('domain')
