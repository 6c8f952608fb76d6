---
- name: Define the operator's kind and create one of its resources
  virtgo.kubevirt.kubevirt_resource:
    namespace: "{{ test_namespace }}"
    definition:
      - apiVersion: example.org/v1
        kind: NodeAgent
        metadata:
          name: probe
      - "{{ lookup('ansible.builtin.file', test_examples ~ '/roles/node_agent/crd.yml') }}"
  register: own_kind

- name: Run the node agent's role
  vars:
    ansible_operator_meta:
      name: probe
      namespace: "{{ test_namespace }}"
  block:
    - name: Deploy the agent # noqa: role-name[path]
      ansible.builtin.include_role:
        name: "{{ test_examples }}/roles/node_agent"

    - name: Read the operator's resource
      virtgo.kubevirt.kubevirt_resource_info:
        api_version: example.org/v1
        kind: NodeAgent
        namespace: "{{ test_namespace }}"
        name: probe
      register: reported

    - name: Check its condition
      ansible.builtin.assert:
        that:
          - reported.resources[0].status.conditions | map(attribute='reason') | list == ['Deployed']
  always:
    - name: Remove the kind, if this target made it
      virtgo.kubevirt.kubevirt_resource:
        src: "{{ test_examples }}/roles/node_agent/crd.yml"
        state: absent
      when: own_kind.result.results[1].method == 'create'
