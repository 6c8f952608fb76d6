---
- name: Run the quickstart twice
  ansible.builtin.command:
    argv: [ansible-playbook, "{{ test_examples }}/quickstart.yml", --extra-vars, "vm_namespace={{ test_namespace }}"]
  loop: [first, second]
  register: runs
  changed_when: true

- name: Read the instance that it started
  virtgo.kubevirt.vmi_info:
    namespace: "{{ test_namespace }}"
    name: quickstart
  register: instances

- name: Check that it printed the address, and changed nothing the second time
  ansible.builtin.assert:
    that:
      - instances.resources[0].status.interfaces[0].ipAddress in runs.results[0].stdout
      - "' changed=2 ' in runs.results[0].stdout"
      - "' changed=0 ' in runs.results[1].stdout"
