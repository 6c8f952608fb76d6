---
# CDI retries a failing import for ever, and erases the error at each restart.
# The task fails at the third restart with the importer's own error, and says that it left the DataVolume behind.
- name: Import an image that is not there
  hosts: localhost
  gather_facts: false
  vars:
    claim_namespace: default
    image_url: https://images.example.com/missing.qcow2
  tasks:
    - name: Import it, and clean up if that fails
      block:
        - name: Import the image
          virtgo.kubevirt.kubevirt_pvc:
            name: imported
            namespace: "{{ claim_namespace }}"
            size: 100Mi
            cdi_source:
              http:
                url: "{{ image_url }}"
            bind_immediately: true
            wait: true
          register: volume
      rescue:
        - name: Give the cause
          ansible.builtin.debug:
            msg: "{{ volume.msg }} (changed: {{ volume.changed }})"

        - name: Remove the volume, if this run created it
          virtgo.kubevirt.kubevirt_pvc:
            name: imported
            namespace: "{{ claim_namespace }}"
            state: absent
            wait: true
          when: volume.changed and volume.method == 'create'
