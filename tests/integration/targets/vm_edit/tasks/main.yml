---
- name: Edit VMs
  module_defaults:
    group/virtgo.kubevirt.kubevirt:
      namespace: "{{ test_namespace }}"
  block:
    - name: Resize, add and remove
      ansible.builtin.import_tasks: options.yml

    - name: Change a pinned instancetype
      ansible.builtin.import_tasks: revision.yml
