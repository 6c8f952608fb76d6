---
- name: List the kinds that the cluster serves
  ansible.builtin.command:
    argv: [kubectl, --kubeconfig, "{{ test_kubeconfig }}", api-resources, --no-headers]
  register: served
  changed_when: false
  # One aggregated API that is down fails the command, which still lists the rest.
  failed_when: "'kubevirt.io/v1' not in served.stdout"

- name: Create a VM from each kind of template that is served
  ansible.builtin.include_tasks: kind.yml
  vars:
    parameters:
      - {name: NAME, generate: expression, from: "vm-[a-z]{8}"}
      - {name: PASSWORD, generate: expression, from: "[a-z0-9]{16}"}
      - {name: SOCKETS, required: true}
    # In a file of its own, since Ansible would take a template's double braces for Jinja's.
    vm_in_template: "{{ lookup('ansible.builtin.file', 'vm.yml') | from_yaml }}"
  loop:
    - apiVersion: template.openshift.io/v1
      kind: Template
      metadata: {name: openshift}
      objects: ["{{ vm_in_template }}"]
      parameters: "{{ parameters }}"
    - apiVersion: "{{ served.stdout | regex_search('template.kubevirt.io/v1[a-z0-9]+') | default('none', true) }}"
      kind: VirtualMachineTemplate
      metadata: {name: kubevirt}
      spec: {virtualMachine: "{{ vm_in_template }}", parameters: "{{ parameters }}"}
  loop_control:
    loop_var: stored
    label: "{{ stored.kind }}"
  when: "' ' ~ stored.apiVersion ~ ' ' in served.stdout"

- name: Name a template that is not there
  virtgo.kubevirt.kubevirt_vm:
    namespace: "{{ test_namespace }}"
    name: none
    template: none
  register: missing
  failed_when: >-
    ('template none not found' if 'template.' in served.stdout else 'the cluster serves neither') not in missing.msg | default('')
