- name: Create a cloud-init Secret
  virtgo.kubevirt.kubevirt_resource:
    namespace: default
    definition:
      apiVersion: v1
      kind: Secret
      metadata:
        name: web-init
      stringData:
        userdata: "{{ lookup('ansible.builtin.file', 'user-data.yml') }}"

- name: Apply templated manifests and wait until all their objects are ready
  virtgo.kubevirt.kubevirt_resource:
    namespace: default
    template: [network.yml.j2, machines.yml.j2]
    wait: true
    wait_timeout: 600

- name: Scale a pool
  virtgo.kubevirt.kubevirt_resource:
    api_version: pool.kubevirt.io/v1alpha1
    kind: VirtualMachinePool
    namespace: default
    name: workers
    state: patched
    definition:
      spec:
        replicas: 5
    wait: true

- name: Stop a VM with a JSON patch
  virtgo.kubevirt.kubevirt_resource:
    kind: VirtualMachine
    namespace: default
    name: web
    json_patch:
      - op: replace
        path: /spec/runStrategy
        value: Halted
    wait: true

- name: Delete the Services that have a label
  virtgo.kubevirt.kubevirt_resource:
    kind: Service
    namespace: default
    label_selectors: [app=demo]
    state: absent

- name: Set a condition on an operator's own resource
  virtgo.kubevirt.kubevirt_resource:
    api_version: example.org/v1
    kind: Appliance
    namespace: default
    name: edge
    conditions:
      - type: Available
        status: true
        reason: Deployed

- name: Delete what a file holds, and wait until it is gone
  virtgo.kubevirt.kubevirt_resource:
    namespace: default
    src: bundle.yml
    state: absent
    wait: true
