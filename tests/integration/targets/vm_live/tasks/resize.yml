---
- name: Start a VM that can migrate
  virtgo.kubevirt.kubevirt_vm:
    run_strategy: Always
    spec:
      terminationGracePeriodSeconds: 0
      domain: {cpu: {sockets: 1}, memory: {guest: 1Gi}}
    disks: ["{{ root }}"]
    interfaces: [{name: default, masquerade: {}, network: {pod: {}}}]
  register: started

- name: Give it more sockets and memory
  virtgo.kubevirt.kubevirt_vm:
    spec:
      domain: {cpu: {sockets: 2}, memory: {guest: 2Gi}}
  check_mode: "{{ item }}"
  loop: [true, false]
  register: resized

- name: Have the guest get them, by a migration or under the rollout strategy Stage by a restart
  virtgo.kubevirt.kubevirt_vm:
    migrate_if_required: true
    restart_if_required: true
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: applied

- name: Report on it
  virtgo.kubevirt.kubevirt_vm_info:
    summary: true
  register: report

- name: Check that the changes were pending until the guest had them
  ansible.builtin.assert:
    that:
      - real.restart_required != test_live_updates
      - predicted.restart_required == real.restart_required
      - predicted.pending_changes == real.pending_changes
      - real.pending_changes | map(attribute='field') | list == (['spec.domain.cpu.sockets', 'spec.domain.memory.guest'] if left else [])
      - real.pending_changes | rejectattr('needs', 'eq', 'restart' if real.restart_required else 'migration') | list == []
      - applied.results | map(attribute='changed') | list == [left, left, false, false]
      - applied.results | map(attribute='pending_changes') | flatten == []
      - real.restart_required or applied.results[1].node != started.node
      - report.vms[0].vcpus == 2
      - report.vms[0].guest_memory == '2Gi'
  vars:
    predicted: "{{ resized.results[0] }}"
    real: "{{ resized.results[1] }}"
    # The wait sees the change through where KubeVirt itself migrates the guest.
    left: "{{ not (test_live_updates and test_kubevirt_migrates) }}"

- name: Keep it off its node
  virtgo.kubevirt.kubevirt_vm:
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchFields: [{key: metadata.name, operator: NotIn, values: ["{{ applied.results[1].node }}"]}]
    migrate_if_required: "{{ item }}"
    restart_if_required: "{{ item }}"
  loop: [false, true]
  register: placed

- name: Try to move it back, which that rule forbids
  virtgo.kubevirt.kubevirt_vm_migrate:
    vm: web
    target_node: "{{ applied.results[1].node }}"
  register: refused
  failed_when: refused.changed or refused.msg | default('') is not search('nodeAffinity')

- name: Check that the rule was pending until the guest had moved
  ansible.builtin.assert:
    that:
      - placed.results[0].pending_changes | map(attribute='field') | list == ['spec.affinity']
      - placed.results[1].pending_changes == []
      - placed.results[1].node != applied.results[1].node
