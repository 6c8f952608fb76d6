---
# ansible-test runs handlers after a failure too.
- name: Delete the target's namespace
  ansible.builtin.command:
    argv: [kubectl, --kubeconfig, "{{ test_kubeconfig }}", delete, namespace, "{{ test_namespace }}", --wait=false]
  changed_when: true
