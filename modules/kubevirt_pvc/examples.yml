---
- name: Import a cloud image and wait until it is there
  virtgo.kubevirt.kubevirt_pvc:
    name: fedora
    namespace: default
    size: 10Gi
    cdi_source:
      http:
        url: https://images.example.com/fedora.qcow2
    bind_immediately: true
    wait: true

- name: Clone a golden image from another namespace, at its own size
  virtgo.kubevirt.kubevirt_pvc:
    name: web-root
    namespace: default
    cdi_source:
      pvc:
        namespace: golden-images
        name: fedora

- name: Create a plain claim, or expand it to 20Gi
  virtgo.kubevirt.kubevirt_pvc:
    name: data
    namespace: default
    size: 20Gi
    access_modes: [ReadWriteMany]
    wait: true

- name: Delete a claim with its data
  virtgo.kubevirt.kubevirt_pvc:
    name: web-root
    namespace: default
    state: absent
    wait: true
