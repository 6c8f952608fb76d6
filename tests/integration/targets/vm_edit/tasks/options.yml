---
- name: Publish an image that names its instancetype
  virtgo.kubevirt.kubevirt_resource:
    definition:
      - apiVersion: cdi.kubevirt.io/v1beta1
        kind: DataVolume
        metadata:
          name: image
          annotations:
            cdi.kubevirt.io/storage.bind.immediate.requested: "true"
        spec:
          source: {blank: {}}
          storage: {resources: {requests: {storage: 1Gi}}}
      - apiVersion: cdi.kubevirt.io/v1beta1
        kind: DataSource
        metadata:
          name: image
          labels:
            instancetype.kubevirt.io/default-instancetype: u1.large
        spec:
          source:
            pvc: {name: image, namespace: "{{ test_namespace }}"}
    wait: true
    wait_timeout: 600

- name: Create a VM from the image, with a scratch disk and a data disk
  virtgo.kubevirt.kubevirt_vm:
    name: web
    state: started
    vcpus: 1
    guest_memory: 1Gi
    spec: {terminationGracePeriodSeconds: 0}
    disks:
      - name: scratch
        volume: {emptyDisk: {capacity: 1Gi}}
    datavolumes:
      - name: "{vm}-root"
        data_source: {name: image}
      - name: "{vm}.data"
        source: {blank: {}}
        pvc: {storage: 1Gi}
    cloud_init_nocloud:
      userData: {hostname: web}
    network_name: default
    wait: true
    wait_timeout: 600
  check_mode: "{{ item }}"
  loop: [true, false, false]
  register: created

- name: Edit one under a mistyped name
  virtgo.kubevirt.kubevirt_vm:
    name: wbe
    state: "{{ item }}"
    vcpus: 2
  loop: [patched, present]
  register: mistyped
  failed_when: "'did you mean web?' not in mistyped.msg | default('')"

- name: Resize it, and remove the data disk and cloud-init
  virtgo.kubevirt.kubevirt_vm:
    name: web
    state: patched
    vcpus: 2
    guest_memory: 2Gi
    datavolumes:
      - name: "{vm}.data"
        state: absent
    cloud_init_nocloud: {state: absent}
    restart_if_required: true
    wait: true
    wait_timeout: 600
  check_mode: "{{ item }}"
  diff: true
  loop: [true, false, false, true]
  register: edited

- name: Read what the guest has
  virtgo.kubevirt.vmi_info:
    name: web
  register: guest

- name: Report on it
  virtgo.kubevirt.kubevirt_vm_info:
    summary: true
  register: report

- name: Stop it, and add a second network
  virtgo.kubevirt.kubevirt_vm:
    name: web
    state: stopped
    interfaces:
      - name: backend
        bridge: {}
        network: {multus: {networkName: backend}}
    wait: true
  register: connected

- name: Delete it
  virtgo.kubevirt.kubevirt_vm:
    name: web
    state: absent
    wait: true
  register: deleted

- name: Read the disk that was removed
  virtgo.kubevirt.kubevirt_resource_info:
    api_version: cdi.kubevirt.io/v1beta1
    kind: DataVolume
    name: web.data
  register: kept

- name: Check the results
  vars:
    running: "{{ guest.resources[0].spec }}"
    stored: "{{ connected.result.spec.template.spec }}"
  ansible.builtin.assert:
    that:
      - created.results | map(attribute='changed') | list == [true, true, false]
      - edited.results | map(attribute='changed') | list == [true, true, false, false]
      - created.results[1].ip_address | length > 0
      - edited.results[0].diff | length > 0
      - edited.results | map(attribute='released_volumes') | list == [['web.data'], ['web.data'], [], []]
      - running.domain.cpu.sockets == 2 and running.domain.memory.guest == '2Gi'
      - running.domain.devices.disks | map(attribute='name') | list == ['web-root', 'scratch']
      - report.vms[0].disks | map(attribute='name') | list == ['web-root']
      - report.vms[0].disks[0].size_bytes >= 2 ** 30
      - stored.networks | map(attribute='name') | list == ['default', 'backend']
      - ('bridge' in stored.domain.devices.interfaces[0]) == ('bridge' in running.domain.devices.interfaces[0])
      - deleted.deleted_volumes == ['web-root']
      - kept.resources[0].metadata.ownerReferences is not defined
