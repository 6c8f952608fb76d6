---
- name: Take a snapshot
  virtgo.kubevirt.kubevirt_vm_snapshot:
    namespace: "{{ test_namespace }}"
    vm: web
    name: before
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: taken

- name: Clone the snapshot
  virtgo.kubevirt.kubevirt_vm_clone:
    namespace: "{{ test_namespace }}"
    snapshot: before
    name: copy
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: cloned

- name: Delete the snapshot
  virtgo.kubevirt.kubevirt_vm_snapshot:
    namespace: "{{ test_namespace }}"
    name: before
    state: absent
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: deleted

- name: Define a VM with persistent TPM state, and never start it
  virtgo.kubevirt.kubevirt_vm:
    namespace: "{{ test_namespace }}"
    name: sealed
    run_strategy: Halted
    spec:
      domain: {memory: {guest: 128Mi}, devices: {tpm: {persistent: true}}}

- name: Be refused a snapshot of it, which would never end
  virtgo.kubevirt.kubevirt_vm_snapshot:
    namespace: "{{ test_namespace }}"
    vm: sealed
    name: sealed
  register: sealed
  failed_when: sealed.changed or sealed.msg | default('') is not search('TPM')

- name: Run the example with a change that cannot start
  ansible.builtin.command:
    argv:
      - ansible-playbook
      - "{{ test_examples }}/patch-with-rollback.yml"
      - --extra-vars
      - "{{ {'vm_namespace': test_namespace, 'vm_timeout': 2, 'vm_change': {'nodeSelector': {'no-node': 'has-this'}}} | to_json }}"
  register: example
  changed_when: true
  failed_when: "'was rolled back' not in example.stdout"

- name: Read the machine
  virtgo.kubevirt.kubevirt_vm_info:
    namespace: "{{ test_namespace }}"
    name: web
  register: after

- name: Check the results
  ansible.builtin.assert:
    that:
      - taken.results | map(attribute='changed') | list == [true, true, false, false]
      - cloned.results | map(attribute='changed') | list == [true, true, false, false]
      - deleted.results | map(attribute='changed') | list == [true, true, false, false]
      - taken.results[1].result.status.readyToUse
      # Before KubeVirt 1.6 no UUID is stored, and the guest's follows from the VM's name.
      - domain.firmware is undefined or domain.firmware.uuid != machine.result.spec.template.spec.domain.firmware.uuid
      - after.resources[0].status.ready
      - after.resources[0].spec.runStrategy == 'Always'
      - after.resources[0].spec.template.spec.nodeSelector is not defined
  vars:
    domain: "{{ cloned.results[1].result.spec.template.spec.domain }}"
