---
- name: Create three virtual machines, one of them stopped
  virtgo.kubevirt.kubevirt_fleet:
    namespace: "{{ test_namespace }}"
    vm_defaults:
      labels:
        app: web
      memory: 128Mi
      disks:
        - name: root
          volume:
            containerDisk:
              image: quay.io/kubevirt/cirros-container-disk-demo
    vms:
      - web-1
      - web-2
      - name: web-3
        running: false
  check_mode: "{{ item }}"
  diff: true
  loop: [true, false, false, true]
  register: kubevirt_fleet_created

- name: Let the second pass in which the instances were made
  ansible.builtin.pause:
    seconds: 1

- name: Note when the roll begins
  ansible.builtin.set_fact:
    kubevirt_fleet_since: "{{ now(utc=true).replace(microsecond=0) }}"

- name: Restart those that run, one at a time
  virtgo.kubevirt.kubevirt_fleet:
    namespace: "{{ test_namespace }}"
    label_selectors:
      - app=web
    state: restarted
    started_before: "{{ kubevirt_fleet_since }}"
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: kubevirt_fleet_restarted

- name: Edit them all
  virtgo.kubevirt.kubevirt_fleet:
    namespace: "{{ test_namespace }}"
    label_selectors:
      - app=web
    state: patched
    vm_defaults:
      hostname: edited
      cpu_cores: ""
      restart_if_required: true
  check_mode: "{{ item }}"
  diff: true
  loop: [true, false, false, true]
  register: kubevirt_fleet_edited

- name: Clear a node of them; with the default network binding, none can migrate
  virtgo.kubevirt.kubevirt_fleet:
    namespace: "{{ test_namespace }}"
    source_node: "{{ kubevirt_fleet_edited.results[1].vms[0].node }}"
    state: migrated
    on_unmigratable: stop
    grace_period_seconds: 0
  check_mode: "{{ item }}"
  loop: [true, false, false]
  register: kubevirt_fleet_cleared

- name: Bring them back
  virtgo.kubevirt.kubevirt_fleet:
    vms: "{{ kubevirt_fleet_cleared.results[1].stopped }}"
  register: kubevirt_fleet_back

- name: Delete them
  virtgo.kubevirt.kubevirt_fleet:
    namespace: "{{ test_namespace }}"
    vms: "{{ kubevirt_fleet_created.results[1].vms | map(attribute='name') }}"
    state: absent
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: kubevirt_fleet_deleted

- name: Check what each run reported
  ansible.builtin.assert:
    that:
      - kubevirt_fleet_created.results | map(attribute='counts.changed') | list == [3, 3, 0, 0]
      - kubevirt_fleet_created.results[1].vms[0].node | length > 0
      - kubevirt_fleet_restarted.results | map(attribute='changed') | list == [true, true, false, false]
      - kubevirt_fleet_restarted.results[1].vms | map(attribute='outcome') | list == ['changed', 'changed', 'skipped']
      - kubevirt_fleet_edited.results | map(attribute='counts.changed') | list == [3, 3, 0, 0]
      - kubevirt_fleet_edited.results[1].vms | map(attribute='restart_required') | list == [false, false, false]
      - kubevirt_fleet_edited.results[1].vms[2].node == ''
      - kubevirt_fleet_cleared.results[1].stopped[0].name == 'web-1'
      - kubevirt_fleet_cleared.results[0].stopped == kubevirt_fleet_cleared.results[1].stopped
      - kubevirt_fleet_cleared.results[2].stopped == []
      - kubevirt_fleet_back.counts.changed == kubevirt_fleet_cleared.results[1].stopped | length
      - kubevirt_fleet_back.vms[0].node | length > 0
      - kubevirt_fleet_deleted.results | map(attribute='counts.changed') | list == [3, 3, 0, 0]
