- name: Run a small virtual machine and wait for its address
  virtgo.kubevirt.kubevirt_vm:
    name: web
    namespace: default
    run_strategy: Always
    guest_memory: 2Gi
    vcpus: 2
    disks:
      - name: root
        volume:
          containerDisk:
            image: quay.io/containerdisks/fedora:latest
    cloud_init_nocloud:
      userData:
        packages: [nginx]
    wait_for: ip
  register: web

- name: Create one from an instancetype, on a disk of its own
  virtgo.kubevirt.kubevirt_vm:
    name: db
    namespace: default
    run_strategy: RerunOnFailure
    labels:
      app: db
    instancetype:
      name: u1.medium
    preference:
      name: fedora
    data_volume_templates:
      - metadata:
          name: db-root
        spec:
          source:
            registry:
              url: docker://quay.io/containerdisks/fedora:latest
          storage:
            resources:
              requests:
                storage: 10Gi
    spec:
      volumes:
        - name: root
          dataVolume:
            name: db-root
    wait: true
    wait_timeout: 600

- name: Give the first one more vCPUs and memory, and restart it if that is what it takes
  virtgo.kubevirt.kubevirt_vm:
    name: web
    namespace: default
    state: patched
    vcpus: 4
    guest_memory: 4Gi
    restart_if_required: true
    wait: true

- name: Stop it and leave the rest alone
  virtgo.kubevirt.kubevirt_vm:
    name: web
    namespace: default
    state: stopped
    wait: true

- name: Delete the other one, and its disk
  virtgo.kubevirt.kubevirt_vm:
    name: db
    namespace: default
    state: absent
    wait: true
