---
- name: Run in check mode, for real, for real again and in check mode again
  virtgo.kubevirt.kubevirt_vm:
    name: web
    namespace: "{{ test_namespace }}"
    state: "{{ change.options.state | default(omit) }}"
    run_strategy: "{{ change.options.run_strategy | default(omit) }}"
    memory: "{{ change.options.memory | default(omit) }}"
    cpu_cores: "{{ change.options.cpu_cores | default(omit) }}"
    disks: "{{ change.options.disks | default(omit) }}"
    restart_if_required: "{{ change.options.restart_if_required | default(omit) }}"
    grace_period_seconds: "{{ change.options.grace_period_seconds | default(omit) }}"
    wait: true
    wait_timeout: 600
  check_mode: "{{ item }}"
  diff: true
  loop: [true, false, false, true]
  register: runs

- name: Check that only the first two runs found something to do
  ansible.builtin.assert:
    that:
      - runs.results | map(attribute='changed') | list == [true, true, false, false]
      - runs.results[0].diff == runs.results[1].diff or runs.results[0].method != 'update'
      - runs.results[0].diff | length > 0
      - change.status is not defined or runs.results[1].result.status.printableStatus == change.status
      - change.status is defined or runs.results[2].result == {}
      - not runs.results[1].restart_required
