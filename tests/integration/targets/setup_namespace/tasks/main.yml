---
# Gives the target a namespace of its own, named in test_namespace.

- name: Refuse to run against whatever cluster the user is logged in to
  ansible.builtin.assert:
    that: test_kubeconfig is defined
    fail_msg: Run the targets with `make integration`, and TEST_KUBECONFIG=path for a real cluster.
    quiet: true

- name: Create the target's namespace
  ansible.builtin.command:
    argv: [kubectl, --kubeconfig, "{{ test_kubeconfig }}", create, --filename=-, "--output=jsonpath={.metadata.name}"]
    stdin: '{"apiVersion": "v1", "kind": "Namespace", "metadata": {"generateName": "virtgo-test-"}}'
  register: setup_namespace_created
  changed_when: true
  notify: Delete the target's namespace

- name: Name the namespace for the target
  ansible.builtin.set_fact:
    test_namespace: "{{ setup_namespace_created.stdout }}"
