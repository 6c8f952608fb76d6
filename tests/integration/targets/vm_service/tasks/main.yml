---
- name: Expose SSH
  virtgo.kubevirt.kubevirt_vm_service:
    namespace: "{{ test_namespace }}"
    vm: web
    name: ssh
    type: NodePort
    ports:
      - port: 22
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: exposed

- name: Wait until the guest is its endpoint
  ansible.builtin.command:
    argv: [kubectl, get, endpointslices, --namespace, "{{ test_namespace }}", --output, "jsonpath={..addresses[0]}"]
  register: endpoints
  changed_when: false
  until: machine.ip_address in endpoints.stdout.split()
  retries: 30
  delay: 1

- name: Delete the Service
  virtgo.kubevirt.kubevirt_vm_service:
    namespace: "{{ test_namespace }}"
    name: ssh
    state: absent
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: deleted

- name: Check the results
  ansible.builtin.assert:
    that:
      - exposed.results | map(attribute='changed') | list == [true, true, false, false]
      - deleted.results | map(attribute='changed') | list == [true, true, false, false]
      - exposed.results[1].ports[0].node_port == exposed.results[2].ports[0].node_port
