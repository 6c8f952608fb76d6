---
- name: Store the template
  virtgo.kubevirt.kubevirt_resource:
    namespace: "{{ test_namespace }}"
    definition: "{{ stored }}"

- name: Create a VM from it
  virtgo.kubevirt.kubevirt_vm:
    namespace: "{{ test_namespace }}"
    name: "from-{{ stored.metadata.name }}"
    template: "{{ stored.metadata.name }}"
    template_parameters: {SOCKETS: 2}
    guest_memory: 512Mi
    mask_secrets: false
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: made

- name: Check the results
  vars:
    vm: "{{ made.results[3].result }}"
  ansible.builtin.assert:
    that:
      - made.results | map(attribute='changed') | list == [true, true, false, false]
      - vm.spec.runStrategy == 'Halted'
      - vm.spec.template.spec.hostname == vm.metadata.name
      - vm.spec.template.spec.domain.cpu.sockets == 2
      - vm.spec.template.spec.domain.memory.guest == '512Mi'
      - vm.spec.template.spec.volumes[1].cloudInitNoCloud.userData is search('password. [a-z0-9]{16}')
