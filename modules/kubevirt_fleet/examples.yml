- name: Run three web servers, one of them larger, and wait for their addresses
  virtgo.kubevirt.kubevirt_fleet:
    namespace: default
    vm_defaults:
      labels:
        app: web
      memory: 2Gi
      disks:
        - name: root
          volume:
            containerDisk:
              image: quay.io/containerdisks/fedora:latest
      # KubeVirt's default binding, bridge, cannot be live-migrated.
      interfaces:
        - name: default
          masquerade: {}
          network:
            pod: {}
    vms:
      - web-1
      - web-2
      - name: web-3
        memory: 8Gi
    wait_for: ip
  register: web

- name: Restart them two at a time; running this again restarts only those that are left
  virtgo.kubevirt.kubevirt_fleet:
    namespace: default
    label_selectors:
      - app=web
    state: restarted
    batch_size: 2
    started_before: "2025-06-01T22:00:00Z"

- name: Give them all more memory, and restart those that need it one at a time
  virtgo.kubevirt.kubevirt_fleet:
    namespace: default
    label_selectors:
      - app=web
    state: patched
    vm_defaults:
      memory: 8Gi
      restart_if_required: true

- name: Empty a node that has been cordoned
  virtgo.kubevirt.kubevirt_fleet:
    all_namespaces: true
    source_node: node1
    state: migrated

- name: Delete them
  virtgo.kubevirt.kubevirt_fleet:
    namespace: default
    vms: [web-1, web-2, web-3]
    state: absent
