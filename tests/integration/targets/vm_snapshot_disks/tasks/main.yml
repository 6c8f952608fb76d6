---
- name: Snapshot, clone, restore and publish a VM that has disks
  module_defaults:
    group/virtgo.kubevirt.kubevirt:
      namespace: "{{ test_namespace }}"
  block:
    - name: Start a VM
      virtgo.kubevirt.kubevirt_vm: &db
        name: db
        run_strategy: Always
        labels: {app: db, app.kubernetes.io/instance: shop}
        annotations: {harvesterhci.io/mac-address: '{"default": "02:00:00:00:00:01"}'}
        data_volume_templates:
          - metadata: {name: db-root}
            spec: {source: {blank: {}}, storage: {resources: {requests: {storage: 1Gi}}}}
        spec:
          hostname: db
          terminationGracePeriodSeconds: 0
          domain: {memory: {guest: 128Mi}, devices: {disks: [{name: root, disk: {bus: virtio}}]}}
          volumes: [{name: root, dataVolume: {name: db-root}}]
        wait: true

    - name: Make a disk of its own
      virtgo.kubevirt.kubevirt_pvc: {name: data, size: 1Gi, cdi_source: {blank: true}, bind_immediately: true, wait: true}

    - name: Plug it in
      virtgo.kubevirt.kubevirt_vm_disk: {vm: db, name: data}

    - name: Take a snapshot of each database, and then another that displaces it
      virtgo.kubevirt.kubevirt_vm_snapshot: {label_selectors: [app=db], name: "{{ item.0 }}", keep_last: 1}
      check_mode: "{{ item.1 }}"
      loop: [[monday, false], [tuesday, true], [tuesday, false], [tuesday, false]]
      register: taken

    - name: List the snapshots
      virtgo.kubevirt.kubevirt_vm_snapshot_info: {vm: db}
      register: listed

    - name: Clone the VM
      virtgo.kubevirt.kubevirt_vm_clone: {vm: db, name: copy}
      register: cloned

    - name: Restore the newest snapshot
      virtgo.kubevirt.kubevirt_vm_snapshot: {vm: db, latest: true, state: restored, stop_vm: true}
      check_mode: "{{ item }}"
      loop: [true, false]
      register: restored

    - name: Run the VM's own task again
      virtgo.kubevirt.kubevirt_vm: *db
      register: again

    - name: Refuse to publish the disk of a running VM
      virtgo.kubevirt.kubevirt_image: {name: base, vm: db, volume: root}
      register: refused
      failed_when: "'is not stopped' not in refused.msg | default('')"

    - name: Publish the snapshot's root disk
      virtgo.kubevirt.kubevirt_image: {name: base, snapshot: db-tuesday, volume: root, version: "1"}

    - name: Publish that of the stopped clone in its place
      virtgo.kubevirt.kubevirt_image: {name: base, vm: copy, volume: root, version: "2", keep_last: 1}
      check_mode: "{{ item }}"
      loop: [true, false, false, true]
      register: published

    - name: Delete the VM
      virtgo.kubevirt.kubevirt_vm: {name: db, state: absent, wait: true}
      register: deleted

    - name: Read the restored disk that was plugged in
      virtgo.kubevirt.kubevirt_resource_info: {kind: PersistentVolumeClaim, name: "{{ restored.results[1].restored_volumes.data }}"}
      register: survivor

- name: Check the results
  ansible.builtin.assert:
    that:
      - taken.results | map(attribute='changed') | list == [true, true, true, false]
      - taken.results | map(attribute='vms.0.pruned') | list == [[], ['db-monday'], ['db-monday'], []]
      - listed.snapshots[0].name == 'db-tuesday' and listed.snapshots[0].complete
      - cloned.result.spec.template.spec.volumes[1].persistentVolumeClaim.hotpluggable
      - "'app.kubernetes.io/instance' not in cloned.result.metadata.labels"
      - "'harvesterhci.io/mac-address' not in cloned.result.metadata.annotations"
      - restored.results | map(attribute='deleted_volumes') | list == [['db-root'], ['db-root']]
      - again is not changed and again.kept_volumes == ['data', 'root']
      - published.results | map(attribute='changed') | list == [true, true, false, false]
      - published.results | map(attribute='pruned') | list == [['base-1'], ['base-1'], [], []]
      - published.results[1].result.status.source.pvc.name == 'base-2'
      - deleted.deleted_volumes == [restored.results[1].restored_volumes.root]
      - survivor.resources[0].metadata.ownerReferences is not defined
