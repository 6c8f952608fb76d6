---
- name: Define instancetypes
  virtgo.kubevirt.kubevirt_resource:
    api_version: instancetype.kubevirt.io/v1beta1
    kind: VirtualMachineInstancetype
    definition:
      - {metadata: {name: small}, spec: {cpu: {guest: 1}, memory: {guest: 1Gi}}}
      - {metadata: {name: large}, spec: {cpu: {guest: 2}, memory: {guest: 2Gi}}}
      - {metadata: {name: overcommitted}, spec: {cpu: {guest: 2}, memory: {guest: 2Gi, overcommitPercent: 50}}}

- name: Start a VM for each kind of edit
  virtgo.kubevirt.kubevirt_fleet:
    vm_defaults:
      run_strategy: Always
      spec: {terminationGracePeriodSeconds: 0}
      disks: ["{{ root }}"]
      wait: true
    vms:
      - {name: larger, interfaces: ["{{ movable }}"], instancetype: {kind: VirtualMachineInstancetype, name: small}}
      - {name: smaller, interfaces: ["{{ movable }}"], instancetype: {kind: VirtualMachineInstancetype, name: large}}
      - {name: series, interfaces: ["{{ movable }}"], instancetype: {kind: VirtualMachineInstancetype, name: small}}
      - {name: tiny, interfaces: ["{{ movable }}"], spec: {domain: {memory: {guest: 128Mi}}}}
      - {name: immovable, interfaces: [{name: default, bridge: {}, network: {pod: {}}}], spec: {domain: {memory: {guest: 1Gi}}}}
      - {name: undone, interfaces: ["{{ movable }}"], spec: {domain: {memory: {guest: 128Mi}, devices: {autoattachInputDevice: true}}}}
  vars:
    movable: {name: default, masquerade: {}, network: {pod: {}}}

- name: Edit them, and then undo the last edit
  virtgo.kubevirt.kubevirt_fleet:
    vm_defaults: {wait: true}
    vms: "{{ item.0 }}"
  check_mode: "{{ item.1 }}"
  loop: "{{ [edits, undo] | product([true, false]) | list }}"
  vars:
    edits:
      - {name: larger, instancetype: {name: large}}
      - {name: smaller, instancetype: {name: small}}
      - {name: series, instancetype: {name: overcommitted}}
      - {name: tiny, spec: {domain: {memory: {guest: 256Mi}}}}
      - {name: immovable, spec: {domain: {memory: {guest: 2Gi}}}}
      - {name: undone, spec: {hostname: other}}
    undo:
      - {name: undone, spec: {hostname: null}}
  register: edited

- name: Check that check mode predicted what KubeVirt then said
  ansible.builtin.assert:
    that:
      - restarts[0] == restarts[1] and restarts[2] == restarts[3]
      - pending[0] == pending[1] and pending[2] == pending[3]
      - restarts[1] == [resized.results[1].restart_required, true, true, true, true, true]
      - pending[1][0] | map(attribute='field') | list == resized.results[1].pending_changes | map(attribute='field') | list
      - pending[1][5] | map(attribute='field') | list == ['spec.hostname']
  vars:
    restarts: "{{ edited.results | map(attribute='vms') | map('map', attribute='restart_required') | map('list') | list }}"
    pending: "{{ edited.results | map(attribute='vms') | map('map', attribute='pending_changes') | map('list') | list }}"
