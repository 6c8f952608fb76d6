---
# Empties a node, and afterwards brings back the VMs that had to be stopped for it.
- name: Take a node out of service, and put it back
  hosts: localhost
  gather_facts: false
  vars:
    node: node1
  tasks:
    - name: Cordon the node
      virtgo.kubevirt.kubevirt_resource:
        kind: Node
        name: "{{ node }}"
        state: patched
        definition:
          spec:
            unschedulable: true

    - name: Maintain it
      block:
        - name: Migrate its VMs, and stop those that cannot move
          virtgo.kubevirt.kubevirt_fleet:
            all_namespaces: true
            source_node: "{{ node }}"
            state: migrated
            on_unmigratable: stop
            batch_size: 2
          register: emptied

        - name: Do the work here, such as patching and rebooting the node
          ansible.builtin.debug:
            msg: "{{ node }} is empty; stopped: {{ emptied.stopped | map(attribute='name') | join(', ') }}"
      always:
        - name: Uncordon the node
          virtgo.kubevirt.kubevirt_resource:
            kind: Node
            name: "{{ node }}"
            state: patched
            definition:
              spec:
                unschedulable:

        - name: Start the stopped VMs, each with the run strategy that it had
          virtgo.kubevirt.kubevirt_fleet:
            vms: "{{ emptied.stopped | default([]) }}"
